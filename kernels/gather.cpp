// The generator for gathers.
#include <fmt/core.h>

#include "kernels/generators.h"
#include "kernels/sweep.h"
#include "utils/shape.h"

namespace fusecl::kernels {

Kernel generate_gather(KernelBuilder builder, const Job& job) {
  const TensorType& data = job.operand_type(0);
  const TensorType& indices = job.operand_type(1);
  const int axis = job.anchor().as<ir::Gather>()->axis;
  const int64_t slice = element_count(data.shape, axis + 1, data.rank());
  const bool by_lanes = slice == 1 && builder.target().is_cpu();
  const int64_t columns = by_lanes ? indices.size() : slice;
  const int width = width_along(builder.target(), columns);
  const Sweep sweep{job.result_type().size() / columns, columns, width, by_lanes ? 2.0 * width : 4};

  builder.define("LENGTH", data.shape[axis]);
  const Coordinates at{{"i", indices.size()}};
  const int index_width = by_lanes ? width : 1;
  builder.add_function(
      vector_name(DataType::i32, index_width), "read_index", at,
      fmt::format("{}({}, LENGTH)", builder.library().arithmetic("op_resolve_index", indices.data_type, index_width),
                  builder.read(job.operand(1), at, index_width)));
  if (by_lanes) {
    const DataType stored = builder.stored_type(job.operand(0));
    builder.define("DATA", builder.pointer(job.operand(0)));
    builder.define("GATHER", builder.library().memory("gather_all", stored, width));
    builder.define("LOAD", builder.library().memory("load", stored, width));
    builder.define("LANES", width);
    builder.define("Indices", vector_name(DataType::i32, width));
    builder.define("Data", vector_name(stored, width));
  } else {
    builder.define("COUNT", indices.size());
    builder.add_reader("read_data", job.operand(0), {{"row", data.size() / columns}, {"column", columns}}, width);
  }
  add_epilogue(builder, job, columns, width);
  builder.include(by_lanes ? "gather_lanes.cl" : "gather.cl");
  return finish_sweep(std::move(builder), "gather", sweep, 0);
}

}  // namespace fusecl::kernels
