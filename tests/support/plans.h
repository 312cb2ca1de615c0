// Looking at what the compiler makes of a graph, without a device.
#pragma once

#include <fusecl/session.h>

#include "graph/mutators/simplify.h"
#include "kernels/target.h"

namespace fusecl {

/// An NVIDIA GPU with the sizes of an H100.
inline kernels::Target described_gpu(MatrixUnits units, Precision precision = Precision::f32) {
  DeviceInfo info{.is_gpu = true, .compute_units = 132, .max_group_size = 1024, .local_memory_bytes = 48 << 10};
  info.matrix_units = units;
  info.matrix_memory_bytes = units == MatrixUnits::wgmma ? 227 << 10 : info.local_memory_bytes;
  return {info, KernelClass::matrix, precision};
}

/// How often `text` stands in a program's `source`.
inline int occurrences_in(std::string_view source, std::string_view text) {
  int count = 0;
  for (size_t place = source.find(text); place != std::string_view::npos; place = source.find(text, place + 1)) ++count;
  return count;
}

/// The type of the weights of each product in the simplified graph.
inline std::vector<DataType> weight_types(const Graph& graph) {
  const ir::Graph simple = ir::simplify(*graph.ir());
  std::vector<DataType> types;
  for (ir::NodeId id = 0; id < simple.size(); ++id) {
    if (simple[id].is<ir::Conv, ir::MatMul>()) types.push_back(simple[simple[id].operands[1]].type.data_type);
  }
  return types;
}

}  // namespace fusecl
