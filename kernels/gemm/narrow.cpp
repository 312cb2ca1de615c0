#include "kernels/gemm/narrow.h"

#include "kernels/weights.h"

namespace fusecl::kernels {

bool suits_narrow_loop(const Lowering& lowering, const Product& product) {
  const GemmProblem& problem = product.problem;
  const int width = lowering.target().vector_width();
  // Adding up a column's lanes takes about as long as 16 steps of the register loop.
  return lowering.target().is_cpu() && !problem.is_integer && problem.batches == 1 && problem.n <= width / 4 &&
         problem.run_length >= width / 2 && problem.runs * problem.run_length >= 16 * problem.n &&
         lowering.storage(product.rhs).is_constant();
}

double define_narrow_loop(Lowering& lowering, KernelBuilder& builder, const Product& product,
                          const GemmConfig& config) {
  const GemmProblem& problem = product.problem;
  const int64_t pieces = config.pieces(problem);
  const int64_t depth = pieces * config.piece_words;
  ir::Access weights = product.rhs;
  weights.view.axes.erase(weights.view.axes.begin(), weights.view.axes.end() - 3);
  weights.view = weights.view.grown(1, depth / problem.runs, product.zero_points.rhs).transposed({2, 0, 1});
  weights = lowering.add_packing(weights, ir::View::dense(weights.view.shape()), problem.n * depth,
                                 lowering.storage(weights).data_type);
  const Coordinates at{{"column", problem.n}, {"k", depth}};
  builder.add_function("Piece", "read_weights", at,
                       read_weights(builder, weights, at, config.piece_words, DataType::f32, product.zero_points.rhs));
  builder.define_unroll("PIECE_UNROLL", pieces * problem.n <= 48);
  return static_cast<double>(problem.m * (problem.n * (pieces + 3) + 4));
}

}  // namespace fusecl::kernels
