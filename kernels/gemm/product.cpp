#include "kernels/gemm/product.h"

#include <algorithm>

#include "kernels/gemm/narrow.h"
#include "kernels/gemm/winograd.h"
#include "kernels/nvidia/matrix_loop.h"
#include "kernels/weights.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

constexpr int64_t kFewRows = 8;

Product matmul_product(const Job& job) {
  const Shape& result = job.anchor().type.shape;
  const Shape& rhs_shape = job.operand_type(1).shape;
  Product product{.problem = {},
                  .zero_points = job.anchor().as<ir::MatMul>()->zero_points,
                  .lhs = job.operand(0),
                  .rhs = job.operand(1),
                  .batch_shape = {}};
  GemmProblem& problem = product.problem;
  problem.n = result.back();
  problem.run_length = rhs_shape[rhs_shape.size() - 2];
  problem.m = result[result.size() - 2];
  product.batch_shape = {result.begin(), result.end() - 2};
  product.lhs.view = product.lhs.view.broadcast(with_last(product.batch_shape, {problem.m, problem.run_length}));
  // Batch axes along which the right operand stays the same are just more rows.
  ir::Axes& axes = product.rhs.view.axes;
  while (!product.batch_shape.empty() && (axes.size() == 2 || axes[axes.size() - 3].extent == 1)) {
    problem.m *= product.batch_shape.back();
    product.batch_shape.pop_back();
    if (axes.size() > 2) axes.erase(axes.end() - 3);
  }
  axes.insert(axes.end() - 2, ir::Axis{});
  problem.batches = element_count(product.batch_shape);
  return product;
}

/// The elements that the target's loops load from the picture at a time.
int piece_of_picture(const Job& job, const Lowering& lowering) {
  if (!is_float(job.operand_type(0).data_type)) return 16;
  const bool copies_halves = lowering.target().kernel_class == KernelClass::matrix &&
                             lowering.storage(job.operand(0)).data_type == DataType::f16;
  return copies_halves ? 8 : lowering.target().vector_width();
}

Product conv_product(const Job& job, const Lowering& lowering) {
  const ir::Conv& conv = *job.anchor().as<ir::Conv>();
  const TensorType& weights = job.operand_type(1);
  Product product{.problem = {},
                  .zero_points = conv.zero_points,
                  .lhs = job.operand(0),
                  .rhs = job.operand(1),
                  .batch_shape = {conv.groups}};
  GemmProblem& problem = product.problem;
  problem.batches = conv.groups;
  problem.m = job.anchor().type.size() / weights.shape[0];
  problem.n = weights.shape[0] / conv.groups;
  problem.run_length = weights.shape.back();
  if (std::ranges::all_of(conv.window, [](const ir::WindowAxis& axis) { return axis == ir::WindowAxis{}; })) {
    product.lhs.view =
        product.lhs.view.reshaped({problem.m, conv.groups, problem.run_length}).value().transposed({1, 0, 2});
  } else {
    const int piece = piece_of_picture(job, lowering);
    const ir::WindowAxis& along_x = conv.window.back();
    product.window = &conv.window;
    product.run_is_line =
        problem.run_length % piece != 0 && conv.groups == 1 && along_x.dilation == 1 && along_x.size > 1;
    if (product.run_is_line) problem.run_length *= along_x.size;
  }
  problem.runs = weights.size() / weights.shape[0] / problem.run_length;
  product.rhs.view = product.rhs.view.reshaped({conv.groups, problem.n, problem.runs, problem.run_length})
                         .value()
                         .transposed({0, 2, 3, 1});
  return product;
}

}  // namespace

Product describe_product(const Job& job, const Lowering& lowering) {
  const Target& target = lowering.target();
  Product product = job.anchor().is<ir::Conv>() ? conv_product(job, lowering) : matmul_product(job);
  product.problem.is_integer = !is_float(job.anchor().type.data_type);
  product.problem.epilogue_instructions = epilogue_instructions(job);
  if (product.problem.is_integer) {
    product.lhs_shift = shift_to_unsigned(job.operand_type(0).data_type);
    product.rhs_shift = shift_to_signed(job.operand_type(1).data_type);
    product.problem.needs_row_sums = product.zero_points.rhs + product.rhs_shift != 0;
    product.problem.is_flat = target.is_cpu() && product.problem.m <= kFewRows && product.problem.runs == 1 &&
                              !lowering.storage(product.rhs).is_constant();
  }
  product.is_narrow = suits_narrow_loop(lowering, product);
  if (!product.is_narrow) use_winograd_if_quicker(job, lowering, product);
  if (target.kernel_class == KernelClass::matrix) nvidia::describe_for_matrix_units(lowering, product);
  return product;
}

}  // namespace fusecl::kernels
