// The generator for attention.
#include <fmt/core.h>

#include <algorithm>

#include "kernels/generators.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

struct Sizes {
  int64_t batches;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
};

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

AttentionConfig configure(const Target& target, const Sizes& sizes) {
  AttentionConfig config;
  if (target.is_cpu()) {
    constexpr int64_t kLongestChunk = 64;
    config.width = width_along(target, sizes.queries);
    const int64_t vectors = ceil_div(sizes.queries, config.width);
    const auto waste = [&](int64_t count) { return round_up(vectors, count) - vectors; };
    const bool has_many_registers = target.device.vector_registers >= 32;
    config.vectors = has_many_registers && waste(3) <= waste(2) ? 3 : std::min<int64_t>(vectors, 2);
    config.tile = has_many_registers ? 8 : 4;
    config.chunk = round_up(ceil_div(sizes.keys, ceil_div(sizes.keys, kLongestChunk)), config.tile);
    return config;
  }
  config.run = std::min(width_along(target, sizes.depth), width_along(target, sizes.value_depth));
  // One work-item for each query leaves most of a large GPU idle, unless the batch is large.
  const int lockstep = std::min(32, target.group_size());
  const int64_t wanted_items = int64_t{target.device.compute_units} * 512;
  const int largest_split =
      target.kernel_class == KernelClass::mobile ? 1 : std::min(target.device.max_group_size / lockstep, 8);
  while (2 * config.split <= largest_split && sizes.batches * sizes.queries * config.split < wanted_items &&
         config.split * config.chunk < sizes.keys) {
    config.split *= 2;
  }
  config.group_size = lockstep * std::max(config.split, target.group_size() / lockstep);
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

void add_score(KernelBuilder& builder, const Job& job, const Sizes& sizes, int width) {
  const ir::Attention& attention = job.task.group.attention.value();
  const ir::Node& softmax = job.graph[attention.softmax];
  ExpressionWriter writer(builder, job, width);
  writer.bind(attention.scores, "sum");
  const std::string logits = writer.value(
      softmax.operands[0], {{"batch", sizes.batches}, {"query", sizes.queries, true}, {"key", sizes.keys}});
  builder.append(fmt::format(
      "INLINE Sum score(Operands o, Index batch, Index query, Index key, Sum sum) {{\n{}  return {} * {};\n}}\n",
      writer.take_statements(1), logits, literal(softmax.as<ir::Softmax>()->beta, DataType::f32)));
}

}  // namespace

Kernel generate_attention(KernelBuilder builder, const Job& job) {
  const ir::Attention& attention = job.task.group.attention.value();
  const ir::Node& scores = job.graph[attention.scores];
  const Shape& shape = scores.type.shape;
  const int64_t queries = shape[shape.size() - 2];
  const Sizes sizes{scores.type.size() / queries / shape.back(), queries, shape.back(),
                    job.graph[scores.operands[0]].type.shape.back(), job.anchor().type.shape.back()};
  const AttentionConfig config = configure(builder.target(), sizes);
  const int line = width_along(builder.target(), sizes.value_depth);
  builder.define({{"BATCHES", sizes.batches},
                  {"QUERIES", sizes.queries},
                  {"KEYS", sizes.keys},
                  {"DEPTH", sizes.depth},
                  {"VALUE_DEPTH", sizes.value_depth},
                  {"WIDTH", config.width},
                  {"VECTORS", config.vectors},
                  {"TILE", config.tile},
                  {"CHUNK", config.chunk},
                  {"SPLIT", config.split},
                  {"RUN", config.run},
                  {"LINE", line},
                  {"ZEROES_NAN", attention.zeroes_nan}});
  builder.define("Sum", vector_name(DataType::f32, config.width));
  builder.define("Run", vector_name(DataType::f32, config.run));
  builder.define("Line", vector_name(DataType::f32, line));
  builder.define("EXP", builder.library().arithmetic("op_exp", DataType::f32, config.width));
  // A GPU keeps an array in registers only if every index is a constant.
  builder.define_unroll("INNER_UNROLL", !builder.target().is_cpu());

  const Coordinate batch{"batch", sizes.batches};
  builder.add_reader("read_queries", matrices(job, scores, 0),
                     {batch, {"query", sizes.queries, true}, {"depth", sizes.depth}}, config.width);
  ir::Access keys = matrices(job, scores, 1);
  std::iter_swap(keys.view.axes.end() - 2, keys.view.axes.end() - 1);
  builder.add_reader("read_keys", keys, {batch, {"key", sizes.keys}, {"depth", sizes.depth}}, config.run);
  ir::Access values = matrices(job, job.anchor(), 1);
  const int64_t columns = values.view.axes.back().extent = round_up(sizes.value_depth, config.tile);
  builder.add_reader("read_values", values, {batch, {"key", sizes.keys}, {"column", columns}}, config.run);
  add_score(builder, job, sizes, config.width);
  add_epilogue(builder, job, sizes.value_depth, line);
  builder.include("attention.cl");

  const int64_t blocks = sizes.batches * ceil_div(sizes.queries, config.vectors * config.width);
  const size_t scratch_bytes = config.split > 1 ? 4 * sizeof(float) * config.group_size : 0;
  return std::move(builder).finish(
      "attention", {ceil_div(blocks, config.group_size / config.split), config.group_size, scratch_bytes},
      2 * static_cast<double>(scores.type.size() * (sizes.depth + sizes.value_depth)));
}

}  // namespace fusecl::kernels
