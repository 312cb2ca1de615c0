#include "kernels/gemm/parts.h"

#include "kernels/sweep.h"

namespace fusecl::kernels {

ir::Access add_part_stores(Lowering& lowering, KernelBuilder& builder, const GemmProblem& problem,
                           const GemmConfig& config) {
  const int64_t rows = config.parts * problem.m;
  ir::Access sums = lowering.add_storage(DataType::f32, {rows, problem.n}, false);
  builder.define("Result", vector_name(DataType::f32, config.width));
  builder.define("epilogue(o, row, column, sum)", "(sum)");
  builder.add_writer("store_result", sums, {{"row", rows}, {"column", problem.n}}, config.width);
  return sums;
}

Kernel generate_sum_of_parts(KernelBuilder builder, const Job& job, const ir::Access& sums, int parts) {
  const Shape shape = sums.view.shape();
  const Sweep sweep{shape[0] / parts, shape[1], width_along(builder.target(), shape[1])};
  builder.define("PARTS", parts);
  builder.define("Sum", vector_name(DataType::f32, sweep.width));
  builder.add_reader("read_part", sums, {{"part", parts}, {"row", sweep.rows}, {"column", sweep.columns}}, sweep.width);
  add_epilogue(builder, job, sweep.columns, sweep.width);
  builder.include("gemm_parts.cl");
  return finish_sweep(std::move(builder), "gemm_parts", sweep, 0);
}

}  // namespace fusecl::kernels
