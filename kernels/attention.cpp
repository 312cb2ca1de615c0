// The generator for attention.
#include "kernels/attention.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/generators.h"
#include "kernels/nvidia/attention.h"
#include "kernels/sweep.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

constexpr size_t kScratchOfItem = 4 * sizeof(float);

/// The macros of attention.cl.
struct AttentionConfig {
  int width = 1;
  int64_t vectors = 1;
  int64_t tile = 4;
  int64_t chunk = 4;
  int run = 1;
  int split = 1;
  int group_size = 1;
};

AttentionConfig configure(const Target& target, const AttentionProblem& problem) {
  AttentionConfig config;
  if (target.is_cpu()) {
    constexpr int64_t kLongestChunk = 64;
    config.width = width_along(target, problem.queries);
    const int64_t vectors = ceil_div(problem.queries, config.width);
    const auto waste = [&](int64_t count) { return round_up(vectors, count) - vectors; };
    const bool has_many_registers = target.device.vector_registers >= 32;
    config.vectors = has_many_registers && waste(3) <= waste(2) ? 3 : std::min<int64_t>(vectors, 2);
    config.tile = has_many_registers ? 8 : 4;
    config.chunk = even_part(problem.keys, kLongestChunk, config.tile);
    return config;
  }
  config.run = std::min(width_along(target, problem.depth), width_along(target, problem.value_depth));
  // One work-item for each query leaves most of a large GPU idle, unless the batch is large.
  const int lockstep = std::min(32, target.group_size());
  const int64_t wanted_items = int64_t{target.device.compute_units} * 512;
  const int largest_group = target.largest_group(kScratchOfItem);
  const int largest_split = target.kernel_class == KernelClass::mobile ? 1 : largest_group / lockstep;
  while (2 * config.split <= largest_split && problem.batches * problem.queries * config.split < wanted_items &&
         config.split * config.chunk < problem.keys) {
    config.split *= 2;
  }
  config.group_size = lockstep * std::max(config.split, std::min(target.group_size(), largest_group) / lockstep);
  return config;
}

/// Operand `index` of the product `node`, broadcast to its batch.
ir::Access matrices(const Job& job, const ir::Node& node, size_t index) {
  ir::Access access = job.task.reads.at(node.operands[index]);
  Shape shape = node.type.shape;
  const Shape own = access.view.shape();
  std::copy(own.end() - 2, own.end(), shape.end() - 2);
  access.view = access.view.broadcast(shape);
  return access;
}

AttentionProblem describe(const Job& job) {
  const ir::Node& scores = job.graph[job.task.group.attention.value().scores];
  const Shape& shape = scores.type.shape;
  AttentionProblem problem{.queries = shape[shape.size() - 2],
                           .keys = shape.back(),
                           .depth = job.graph[scores.operands[0]].type.shape.back(),
                           .value_depth = job.anchor().type.shape.back(),
                           .query_matrix = matrices(job, scores, 0),
                           .key_matrix = matrices(job, scores, 1),
                           .value_matrix = matrices(job, job.anchor(), 1)};
  problem.batches = scores.type.size() / problem.queries / problem.keys;
  std::iter_swap(problem.key_matrix.view.axes.end() - 2, problem.key_matrix.view.axes.end() - 1);
  return problem;
}

}  // namespace

double AttentionProblem::flops() const {
  return 2 * static_cast<double>(batches * queries * keys * (depth + value_depth));
}

void add_score(KernelBuilder& builder, const Job& job, const AttentionProblem& problem, int width, bool along_queries) {
  const ir::Attention& attention = job.task.group.attention.value();
  const ir::Node& softmax = job.graph[attention.softmax];
  ExpressionWriter writer(builder, job, width);
  writer.bind(attention.scores, "sum");
  const std::string logits = writer.value(
      softmax.operands[0],
      {{"batch", problem.batches}, {"query", problem.queries, along_queries, along_queries}, {"key", problem.keys}});
  builder.append(fmt::format(
      "INLINE {0} score(Operands o, Index batch, Index query, Index key, {0} sum) {{\n{1}  return {2} * {3};\n}}\n",
      vector_name(DataType::f32, width), writer.take_statements(1), logits,
      literal(softmax.as<ir::Softmax>()->beta, DataType::f32)));
}

Kernel generate_attention(KernelBuilder builder, const Job& job) {
  const AttentionProblem problem = describe(job);
  builder.define({{"BATCHES", problem.batches},
                  {"QUERIES", problem.queries},
                  {"KEYS", problem.keys},
                  {"DEPTH", problem.depth},
                  {"VALUE_DEPTH", problem.value_depth},
                  {"ZEROES_NAN", job.task.group.attention.value().zeroes_nan}});
  if (nvidia::suits_matrix_attention(builder, problem))
    return nvidia::generate_matrix_attention(std::move(builder), job, problem);

  const AttentionConfig config = configure(builder.target(), problem);
  const int line = builder.target().is_cpu() ? config.width : width_along(builder.target(), problem.value_depth);
  builder.define({{"WIDTH", config.width},
                  {"VECTORS", config.vectors},
                  {"TILE", config.tile},
                  {"CHUNK", config.chunk},
                  {"SPLIT", config.split},
                  {"RUN", config.run},
                  {"LINE", line}});
  builder.define("Sum", vector_name(DataType::f32, config.width));
  builder.define("Run", vector_name(DataType::f32, config.run));
  if (builder.target().is_cpu()) {
    add_square(builder, DataType::f32, line);
  } else {
    builder.define("Line", vector_name(DataType::f32, line));
  }
  builder.define("EXP", builder.library().arithmetic("op_exp", DataType::f32, config.width));
  // A GPU keeps an array in registers only if every index is a constant.
  builder.define_unroll("INNER_UNROLL", !builder.target().is_cpu());

  const Coordinate batch{"batch", problem.batches};
  builder.add_reader("read_queries", problem.query_matrix,
                     {batch, {"query", problem.queries}, {"depth", problem.depth}}, config.width);
  builder.add_reader("read_keys", problem.key_matrix, {batch, {"key", problem.keys}, {"depth", problem.depth}},
                     config.run);
  ir::Access values = problem.value_matrix;
  const int64_t columns = values.view.axes.back().extent = round_up(problem.value_depth, config.tile);
  builder.add_reader("read_values", values, {batch, {"key", problem.keys}, {"column", columns}}, config.run);
  add_score(builder, job, problem, config.width, true);
  add_epilogue(builder, job, problem.value_depth, line);
  builder.include("attention_result.cl");
  builder.include("attention.cl");

  const int64_t blocks = problem.batches * ceil_div(problem.queries, config.vectors * config.width);
  Rows rows = rows_of(job, problem.value_depth);
  rows.tile = std::min(config.vectors * config.width, problem.queries);
  builder.describe_work(problem.flops() / 2 / config.width * 0.7, std::move(rows));
  const size_t scratch_bytes = config.split > 1 ? kScratchOfItem * config.group_size : 0;
  return std::move(builder).finish(
      "attention", {ceil_div(blocks, config.group_size / config.split), config.group_size, scratch_bytes},
      problem.flops());
}

}  // namespace fusecl::kernels
