#include "kernels/nvidia/attention.h"

#include <algorithm>

#include "kernels/addressing.h"
#include "kernels/nvidia/instructions.h"
#include "utils/math.h"

namespace fusecl::kernels::nvidia {
namespace {

constexpr int64_t kDepthStep = 32;
constexpr int64_t kLargestHead = 128;

bool has_aligned_rows(const KernelBuilder& builder, const ir::Access& matrix) {
  const ir::Axis& row = matrix.view.axes.back();
  const Coordinates at{{"row", element_count(matrix.view.shape()) / row.extent}, {"column", row.extent}};
  return builder.stored_type(matrix) == DataType::f16 && row.extent % kDepthStep == 0 && row.extent <= kLargestHead &&
         row.modes.size() == 1 && address_vector(matrix.view, at, 8).is_aligned;
}

/// Adds a reader that takes `matrix` as pairs of halves.
void add_pair_reader(KernelBuilder& builder, std::string_view name, ir::Access matrix, int64_t batches, int width) {
  ir::Axes& axes = matrix.view.axes;
  for (ir::Axis& axis : axes) {
    for (ir::Mode& mode : axis.modes) mode.stride /= 2;
  }
  matrix.view.offset /= 2;
  const int64_t pairs = axes.back().extent / 2;
  axes.back() = {pairs, {{pairs, 1}}};
  const Coordinates at{{"batch", batches}, {"row", axes[axes.size() - 2].extent}, {"pair", pairs}};
  builder.add_function(vector_name(DataType::i32, width), name, at, builder.read_as(DataType::i32, matrix, at, width));
}

}  // namespace

bool suits_matrix_attention(const KernelBuilder& builder, const AttentionProblem& problem) {
  return builder.target().kernel_class == KernelClass::matrix && has_aligned_rows(builder, problem.query_matrix) &&
         has_aligned_rows(builder, problem.key_matrix) && has_aligned_rows(builder, problem.value_matrix);
}

Kernel generate_matrix_attention(KernelBuilder builder, const Job& job, const AttentionProblem& problem) {
  const int64_t steps = std::min<int64_t>(ceil_div(problem.keys, 16), 4);
  builder.define("STEPS", steps);
  add_pair_reader(builder, "read_queries", problem.query_matrix, problem.batches, 4);
  add_pair_reader(builder, "read_keys", problem.key_matrix, problem.batches, 4);
  add_pair_reader(builder, "read_values", problem.value_matrix, problem.batches, 2);
  add_score(builder, job, problem, 4, false);
  add_epilogue(builder, job, problem.value_depth, 8);
  builder.include("nvidia_attention.cl");

  // The warps of a group share their keys through the cache, but few warps are better spread over the device.
  const int64_t warps = problem.batches * ceil_div(problem.queries, 16);
  const int64_t warps_in_group = warps >= 4 * int64_t{builder.target().device.compute_units} ? 4 : 1;
  return std::move(builder).finish(
      "attention_matrix", {ceil_div(warps, warps_in_group), static_cast<int>(warps_in_group * kWarp)}, problem.flops());
}

}  // namespace fusecl::kernels::nvidia
