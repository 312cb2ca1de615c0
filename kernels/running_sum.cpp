// The generator for running sums.
#include "kernels/generators.h"
#include "kernels/sweep.h"

namespace fusecl::kernels {

Kernel generate_running_sum(KernelBuilder builder, const Job& job) {
  const TensorType& type = job.anchor().type;
  const ir::Reduce total{ir::Reduce::Kind::sum, job.anchor().as<ir::RunningSum>()->axis};
  const auto [outer, length, inner] = total.rows_of(type.shape);
  const Sweep sweep{outer, inner, width_along(builder.target(), inner),
                    static_cast<double>(length) * (4 + vector_operations(job))};
  builder.define("LENGTH", length);
  builder.define("Sum", vector_name(type.data_type, sweep.width));
  builder.define("ADD", builder.library().arithmetic("op_add", type.data_type, sweep.width));
  builder.add_reader("read_term", job.operand(0), {{"row", outer * length}, {"column", inner}}, sweep.width);
  add_epilogue(builder, job, inner, sweep.width);
  builder.include("running_sum.cl");
  return finish_sweep(std::move(builder), "running_sum", sweep, static_cast<double>(type.size()));
}

}  // namespace fusecl::kernels
