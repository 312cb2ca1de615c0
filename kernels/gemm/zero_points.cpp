#include "kernels/gemm/zero_points.h"

#include <algorithm>

#include "kernels/gemm/rhs.h"
#include "kernels/gemm/words.h"
#include "kernels/weights.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

void add_column_sums(Lowering& lowering, KernelBuilder& builder, const Product& product, int width) {
  const GemmProblem& problem = product.problem;
  // [own batch..., n, runs, run_length]: weights usually have their depth side by side.
  ir::Access columns = product.rhs;
  ir::Axes& axes = columns.view.axes;
  std::rotate(axes.end() - 3, axes.end() - 1, axes.end());
  ir::Access sums = lowering.add_sums(columns);
  sums.view.axes.resize(axes.size() - 2);
  sums.view = sums.view.broadcast(with_last(product.batch_shape, {problem.n}));
  builder.add_reader("read_column_sums", sums, {{"batch", problem.batches}, {"column", problem.n}}, width);
}

}  // namespace

void add_zero_points(Lowering& lowering, KernelBuilder& builder, const Product& product, const GemmConfig& config) {
  const GemmProblem& problem = product.problem;
  const int lhs_zero = product.zero_points.lhs + product.lhs_shift;
  const int rhs_zero = problem.is_integer ? product.zero_points.rhs + product.rhs_shift : 0;
  const bool has_row_terms = config.loop == GemmLoop::registers && sums_rows_apart(problem, config);
  builder.define("LHS_SIGN_BITS", sign_bits(product.lhs_shift));
  builder.define({{"LHS_ZERO", lhs_zero},
                  {"RHS_ZERO", has_row_terms ? 0 : rhs_zero},
                  {"ROW_SUM_FACTOR", has_row_terms ? -rhs_zero : 0}});
  if (lhs_zero == 0) return;

  // Sums of the loop's own words are shifted, and take in the padding that it multiplies, whatever that holds.
  const bool sums_words =
      problem.is_flat || words_in_place(lowering, product, config) || packs_words(lowering, product);
  if (problem.is_flat) builder.define("ROW_OF_ONES", 1);
  if (!sums_words) add_column_sums(lowering, builder, product, config.width);
  const int64_t depth = problem.runs * (sums_words ? run_pitch(builder.target(), problem, config) : problem.run_length);
  builder.define("COLUMN_SUM_OF_ZEROS",
                 static_cast<int32_t>(depth * (sums_words ? rhs_zero : product.zero_points.rhs)));
}

}  // namespace fusecl::kernels
