#include "kernels/nvidia/attention.h"

#include <algorithm>

#include "kernels/addressing.h"
#include "kernels/nvidia/instructions.h"
#include "utils/math.h"

namespace fusecl::kernels::nvidia {
namespace {

constexpr int64_t kLargestHead = 128;
constexpr int64_t kQueriesInWarp = 16;

/// Whether each row of `matrix` is whole, aligned pieces of 16 bytes of `type`.
bool has_aligned_rows(const KernelBuilder& builder, const ir::Access& matrix, DataType type) {
  const ir::Axis& row = matrix.view.axes.back();
  const Coordinates at{{"row", element_count(matrix.view.shape()) / row.extent}, {"column", row.extent}};
  return builder.stored_type(matrix) == type && row.extent % 8 == 0 && row.extent <= kLargestHead &&
         row.modes.size() == 1 && address_vector(matrix.view, at, static_cast<int>(16 / size_of(type))).is_aligned;
}

/// Adds a reader of `width` 32-bit words of `matrix`, which has zeros up to multiples of `rows` and of `columns`.
void add_word_reader(KernelBuilder& builder, std::string_view name, ir::Access matrix, int64_t batches, int64_t rows,
                     int64_t columns, int width) {
  const int64_t in_word = builder.stored_type(matrix) == DataType::f16 ? 2 : 1;
  ir::Axes& axes = matrix.view.axes;
  for (ir::Axis& axis : axes) {
    for (ir::Mode& mode : axis.modes) mode.stride /= in_word;
  }
  matrix.view.offset /= in_word;
  const int64_t words = axes.back().extent / in_word;
  axes.back() = {round_up(words, columns / in_word), {{words, 1}}, 0, words};
  ir::Axis& row_axis = axes[axes.size() - 2];
  row_axis.extent = round_up(row_axis.extent, rows);
  const Coordinates at{{"batch", batches}, {"row", row_axis.extent}, {"word", axes.back().extent}};
  builder.add_function(vector_name(DataType::i32, width), name, at, builder.read_as(DataType::i32, matrix, at, width));
}

}  // namespace

bool suits_matrix_attention(const KernelBuilder& builder, const AttentionProblem& problem) {
  const DataType type = builder.stored_type(problem.query_matrix);
  return builder.target().kernel_class == KernelClass::matrix && is_float(type) &&
         has_aligned_rows(builder, problem.query_matrix, type) && has_aligned_rows(builder, problem.key_matrix, type) &&
         has_aligned_rows(builder, problem.value_matrix, type);
}

Kernel generate_matrix_attention(KernelBuilder builder, const Job& job, const AttentionProblem& problem) {
  constexpr double kWarpsInUnit = 6;
  constexpr double kChunkElements = 2048;
  const bool is_split = builder.stored_type(problem.query_matrix) == DataType::f32;
  const int piece = is_split ? 4 : 8;
  const int64_t step = int64_t{4} * piece;
  const int64_t blocks = problem.batches * ceil_div(problem.queries, kQueriesInWarp);
  const double wanted_warps = kWarpsInUnit * builder.target().device.compute_units;
  int split = 1;
  while (split < 4 && 2.0 * split * static_cast<double>(blocks) <= wanted_warps && split * step < problem.keys)
    split *= 2;
  // A chunk of keys and values passes through the registers.
  const bool has_room = static_cast<double>(64 * std::max(problem.depth, problem.value_depth)) <= kChunkElements;
  const int64_t steps = has_room && problem.keys >= 2 * step * split ? 2 : 1;

  Library& library = builder.library();
  builder.define({{"IS_SPLIT", is_split}, {"STEPS", steps}, {"SPLIT", split}});
  builder.define("EXP", library.arithmetic("op_coarse_exp", DataType::f32, piece));
  builder.define("EXP_4", library.arithmetic("op_coarse_exp", DataType::f32, 4));
  if (!is_split) builder.define("TO_PAIRS", library.memory("to_pairs", DataType::f16, piece));
  add_word_reader(builder, "read_queries", problem.query_matrix, problem.batches, 1, step, 4);
  add_word_reader(builder, "read_keys", problem.key_matrix, problem.batches, steps * step, step, 4);
  add_word_reader(builder, "read_values", problem.value_matrix, problem.batches, steps * step, 32, 16 / piece);
  add_score(builder, job, problem, piece, false);
  add_epilogue(builder, job, problem.value_depth, 8);
  for (const char* file : {"nvidia_split.cl", "nvidia_fragments.cl", "nvidia_attention.cl"}) builder.include(file);

  // Warps with queries of their own share their keys through the cache.
  const int group_size = kWarp * (split > 1 ? split : 4);
  const size_t shares_bytes = split > 1 ? group_size * (2 + 4 * ceil_div(problem.value_depth, 32)) * 16 : 0;
  return std::move(builder).finish(
      "attention_matrix", {split > 1 ? blocks : ceil_div(blocks, 4), group_size, shares_bytes}, problem.flops());
}

}  // namespace fusecl::kernels::nvidia
