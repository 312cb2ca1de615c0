#include "kernels/nvidia/attention.h"

#include <algorithm>

#include "kernels/addressing.h"
#include "kernels/nvidia/instructions.h"
#include "kernels/nvidia/matrix_config.h"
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

/// Adds nvidia_attention.cl, for chunks of `steps` steps of keys and an epilogue that takes `width` columns.
void add_softmax(KernelBuilder& builder, const Job& job, const AttentionProblem& problem, int64_t steps, int width) {
  const DataType type = builder.stored_type(problem.query_matrix);
  const auto piece = static_cast<int>(16 / size_of(type));
  Library& library = builder.library();
  builder.define({{"PIECE", piece}, {"STEPS", steps}});
  builder.define("Scores", vector_name(DataType::f32, piece));
  builder.define("Line", vector_name(DataType::f32, width));
  builder.define("EXP", library.arithmetic("op_coarse_exp", DataType::f32, piece));
  builder.define("EXP_4", library.arithmetic("op_coarse_exp", DataType::f32, 4));
  if (type == DataType::f16) builder.define("TO_PAIRS", library.memory("to_pairs", type, piece));
  add_score(builder, job, problem, piece, false);
  add_epilogue(builder, job, problem.value_depth, width);
  builder.include("attention_result.cl");
  builder.include("nvidia_attention.cl");
}

int64_t blocks_of_warps(const AttentionProblem& problem) {
  return problem.batches * ceil_div(problem.queries, kQueriesInWarp);
}

/// Whether the device has room for `split` warps on each block of queries.
bool has_warps_for(const Target& target, const AttentionProblem& problem, int split) {
  constexpr int64_t kWarpsInUnit = 6;
  return split * blocks_of_warps(problem) <= kWarpsInUnit * target.device.compute_units;
}

KernelBuilder::Launch add_warp_loop(KernelBuilder& builder, const Job& job, const AttentionProblem& problem) {
  constexpr double kChunkElements = 2048;
  const bool is_split = builder.stored_type(problem.query_matrix) == DataType::f32;
  const int piece = is_split ? 4 : 8;
  const int64_t step = int64_t{4} * piece;
  const int64_t blocks = blocks_of_warps(problem);
  int split = 1;
  while (split < 4 && has_warps_for(builder.target(), problem, 2 * split) && split * step < problem.keys) split *= 2;
  // A chunk of keys and values passes through the registers.
  const bool has_room = static_cast<double>(64 * std::max(problem.depth, problem.value_depth)) <= kChunkElements;
  const int64_t steps = has_room && problem.keys >= 2 * step * split ? 2 : 1;

  builder.define({{"IS_SPLIT", is_split}, {"SPLIT", split}});
  add_word_reader(builder, "read_queries", problem.query_matrix, problem.batches, 1, step, 4);
  add_word_reader(builder, "read_keys", problem.key_matrix, problem.batches, steps * step, step, 4);
  add_word_reader(builder, "read_values", problem.value_matrix, problem.batches, steps * step, 32, 16 / piece);
  add_softmax(builder, job, problem, steps, 8);
  for (const char* file : {"nvidia_split.cl", "nvidia_fragments.cl", "nvidia_attention_warp.cl"}) builder.include(file);

  // Warps with queries of their own share their keys through the cache.
  const int group_size = kWarp * (split > 1 ? split : 4);
  const size_t shares_bytes = split > 1 ? group_size * (2 + 4 * ceil_div(problem.value_depth, 32)) * 16 : 0;
  return {split > 1 ? blocks : ceil_div(blocks, 4), group_size, shares_bytes};
}

KernelBuilder::Launch add_group_loop(KernelBuilder& builder, const Job& job, const AttentionProblem& problem) {
  constexpr int kWarps = 4;
  constexpr int64_t kQueries = kWarps * kQueriesInWarp;
  const int64_t depth_planes = ceil_div(problem.depth, 64);
  const int64_t planes = depth_planes + ceil_div(problem.value_depth, 64);
  // Longer chunks would leave room for too few groups.
  const int64_t chunk = even_part(problem.keys, planes > 2 ? 64 : 128, 32);

  builder.define({{"PLANES", planes}, {"BLOCK_N", chunk}, {"WIDTH", 8}});
  const Coordinate batch{"batch", problem.batches};
  const Coordinate key{"key", problem.keys};
  const Coordinate depth{"column", problem.depth};
  builder.add_locator("query_address", problem.query_matrix, {batch, {"query", problem.queries}, depth});
  builder.add_locator("key_address", problem.key_matrix, {batch, key, depth});
  builder.add_locator("value_address", problem.value_matrix, {batch, key, {"column", problem.value_depth}});
  const Instruction scoring{.units = MatrixUnits::wgmma, .has_lhs_in_registers = false, .columns = chunk};
  define_multiply(builder, "MULTIPLY_KEYS", scoring);
  define_multiply(
      builder, "MULTIPLY_VALUES",
      {.units = MatrixUnits::wgmma, .columns = round_up(problem.value_depth, 32), .has_transposed_rhs = true});
  builder.include("nvidia_layout.cl");
  add_instructions(builder, scoring);
  add_softmax(builder, job, problem, chunk / 32, 2);
  builder.include("nvidia_attention_group.cl");
  const int64_t lines = depth_planes * kQueries + (problem.keys > chunk ? 2 : 1) * planes * chunk;
  return {problem.batches * ceil_div(problem.queries, kQueries), kWarps * kWarp, bytes_of_lines(lines)};
}

}  // namespace

bool suits_matrix_attention(const KernelBuilder& builder, const AttentionProblem& problem) {
  const DataType type = builder.stored_type(problem.query_matrix);
  return builder.target().kernel_class == KernelClass::matrix && is_float(type) &&
         has_aligned_rows(builder, problem.query_matrix, type) && has_aligned_rows(builder, problem.key_matrix, type) &&
         has_aligned_rows(builder, problem.value_matrix, type);
}

Kernel generate_matrix_attention(KernelBuilder builder, const Job& job, const AttentionProblem& problem) {
  // Few queries leave most of a group idle, or most of the device.
  const bool shares_keys = builder.target().device.matrix_units == MatrixUnits::wgmma &&
                           builder.stored_type(problem.query_matrix) == DataType::f16 &&
                           problem.queries > 2 * kQueriesInWarp && !has_warps_for(builder.target(), problem, 4);
  const KernelBuilder::Launch launch = (shares_keys ? add_group_loop : add_warp_loop)(builder, job, problem);
  return std::move(builder).finish("attention_matrix", launch, problem.flops());
}

}  // namespace fusecl::kernels::nvidia
