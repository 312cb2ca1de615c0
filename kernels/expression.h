// A group's element-wise members as OpenCL C statements.
#pragma once

#include <map>
#include <string>

#include "kernels/job.h"
#include "kernels/kernel.h"

namespace fusecl::kernels {

/// Writes the statements of one scope. A copy continues in an inner scope.
class ExpressionWriter {
 public:
  ExpressionWriter(KernelBuilder& builder, const Job& job, int width) : builder_(builder), job_(job), width_(width) {}

  /// Says that `expression` holds the value of `node` from now on.
  void bind(ir::NodeId node, std::string expression) { values_[node] = std::move(expression); }
  /// An expression for `node` at the coordinates `at`. Writes the statements that it needs and that are missing.
  std::string value(ir::NodeId node, const Coordinates& at);
  /// The statements written since the last call, indented by `depth` levels.
  std::string take_statements(int depth);

 private:
  std::string operand(const ir::Node& reader, size_t index, const Coordinates& at);
  std::string compute(ir::NodeId id, const Coordinates& at);
  std::string convert(const std::string& value, DataType from, DataType to);
  std::string call(std::string_view function, DataType type, std::string_view arguments);
  std::string declare(DataType type, const std::string& expression);

  KernelBuilder& builder_;
  Job job_;
  int width_;
  std::map<ir::NodeId, std::string> values_;
  std::vector<std::string> statements_;
  int variable_count_ = 0;
};

/// Adds the two hooks through which every loop stores, with the result seen as [rows, columns]:
///
///     Result epilogue(o, row, column, sum)       without `sum` if the group has no anchor
///     void store_result(o, row, column, result)
void add_epilogue(KernelBuilder& builder, const Job& job, int64_t columns, int width);
/// The first alone, under another name.
void add_epilogue_as(std::string_view name, KernelBuilder& builder, const Job& job, int64_t columns, int width);

/// Adds `prefetch_epilogue(o, row, column)`, for the vectors of other tensors that are as large as the result.
void add_epilogue_prefetch(KernelBuilder& builder, const Job& job, int64_t columns);

/// About the instructions that the epilogue takes for one element on a GPU.
double epilogue_instructions(const Job& job);
/// What the element-wise nodes of `job` cost a CPU for each vector, in operations of which it does two in a cycle.
double vector_operations(const Job& job);

/// Whether the epilogue is short enough to be repeated for each vector of a tile.
bool has_short_epilogue(const Job& job);

}  // namespace fusecl::kernels
