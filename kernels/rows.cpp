// The generator for groups of reductions: softmax, normalisations, means.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/generators.h"
#include "kernels/nvidia/instructions.h"
#include "kernels/sweep.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

/// The macros of rows.cl.
struct RowConfig {
  int width = 1;
  int split = 1;
  int in_warp = 1;
  int group_size = 1;
  int64_t lines = 1;
  int64_t lines_per_item = 1;
  /// Whether a work-item has room to keep a reduction's operand for the later passes.
  bool keeps_values = false;
  /// Whether two totals take the steps in turns, so that a CPU need not wait for each before it starts the next.
  bool takes_turns = false;
};

int64_t power_of_two_above(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

/// A vector of totals, of the widest type.
size_t scratch_of_item(int width) {
  return sizeof(int64_t) * width;
}

RowConfig configure(const Target& target, const ir::RowShape& shape, size_t members, bool has_only_floats) {
  RowConfig config;
  const bool along_memory = shape.inner == 1;
  config.width = width_along(target, along_memory ? shape.length : shape.inner);
  config.lines = shape.outer * (along_memory ? 1 : ceil_div(shape.inner, config.width));
  const int64_t steps = along_memory ? ceil_div(shape.length, config.width) : shape.length;
  if (target.is_cpu()) {
    config.lines_per_item =
        ceil_div(config.lines, target.cpu_tiles(static_cast<double>(config.lines * steps * (2 * members + 2))));
    config.keeps_values = steps <= 2048;
    config.takes_turns = steps >= 32;
    return config;
  }
  const int64_t largest_group = target.largest_group(scratch_of_item(config.width));
  // A line along the memory is always shared, so that reads coalesce. Other lines are shared only to fill the device.
  const int64_t to_fill_device = int64_t{target.device.compute_units} * (along_memory ? 192 : 1024) / config.lines + 1;
  int64_t wanted =
      along_memory ? std::max(ceil_div(steps, 4), std::min(steps, to_fill_device)) : std::min(steps, to_fill_device);
  // A line that fits the registers of one warp needs no barrier.
  using nvidia::kWarp;
  const bool uses_warps = target.kernel_class == KernelClass::matrix && along_memory && has_only_floats;
  if (uses_warps && steps <= int64_t{8} * kWarp) wanted = std::min<int64_t>(wanted, kWarp);
  const int64_t neighbours =
      along_memory ? 1 : std::min<int64_t>(power_of_two_above(ceil_div(shape.inner, config.width)), 8);
  config.split =
      static_cast<int>(std::min(power_of_two_above(wanted), std::max<int64_t>(largest_group / neighbours, 1)));
  config.group_size = static_cast<int>(
      std::clamp<int64_t>(config.split * neighbours, std::min<int64_t>(64, largest_group), largest_group));
  if (uses_warps) config.in_warp = std::min(config.split, kWarp);
  config.keeps_values = ceil_div(steps, config.split) <= 16;
  return config;
}

/// The instance of reduction.cl for `node`.
std::string reduction_source(KernelBuilder& builder, const ir::Node& node, int width, std::string_view suffix) {
  constexpr std::array kFunctions{"op_add", "op_multiply", "op_maximum", "op_minimum"};
  const ir::Reduce& reduce = *node.as<ir::Reduce>();
  const DataType type = register_type(node.type.data_type);
  return instantiate(
      macro("Vector", vector_name(type, width)) +
          macro("Mask", vector_name(type == DataType::i64 ? type : DataType::i32, width)) +
          macro("COMBINE", builder.library().arithmetic(kFunctions.at(static_cast<size_t>(reduce.kind)), type, width)) +
          macro("IDENTITY", literal(reduce.identity(), type)) + std::string(cl_file("reduction.cl")),
      suffix);
}

std::string pass(const std::string& statements) {
  return fmt::format(
      "  STEP_UNROLL for (int step = 0; step < STEPS; ++step) {{\n"
      "    const Place place = place_of(line, step);\n"
      "    if (!place.exists) continue;\n"
      "{}  }}\n",
      statements);
}

}  // namespace

Kernel generate_rows(KernelBuilder builder, const Job& job) {
  const ir::RowShape shape = ir::row_shape(job.graph, job.task.group.anchor);
  const std::vector<ir::NodeId>& members = job.task.group.members;
  const bool has_only_floats = std::ranges::all_of(members, [&](ir::NodeId id) {
    return !job.graph[id].is<ir::Reduce>() || is_float(job.graph[id].type.data_type);
  });
  const RowConfig config = configure(builder.target(), shape, members.size(), has_only_floats);
  const bool unrolls = config.keeps_values && !builder.target().is_cpu();
  const int width = config.width;
  builder.define("OUTER", shape.outer);
  builder.define("LENGTH", shape.length);
  builder.define("INNER", shape.inner);
  builder.define("WIDTH", width);
  builder.define("SPLIT", config.split);
  builder.define("IN_WARP", config.in_warp);
  builder.define("LINES_PER_ITEM", config.lines_per_item);
  // Kept values stay in a GPU's registers only if their index is a constant.
  builder.define("STEP_UNROLL", unrolls ? "UNROLL" : "");
  builder.include("rows.cl");

  const Coordinates at_line{{"line.outer", shape.outer}, {"line.inner", shape.inner}};
  const int64_t columns = shape.inner == 1 ? shape.length : shape.inner;
  const int64_t size = shape.outer * shape.length * shape.inner;
  const Coordinates at_place{{"place.row", size / columns}, {"place.column", columns}};
  const auto has_one_value_per_line = [&](ir::NodeId id) { return job.graph[id].type.size() == size / shape.length; };

  ExpressionWriter writer(builder, job, width);
  std::string body;
  int reductions = 0;
  for (const ir::NodeId id : members) {
    const ir::Node& node = job.graph[id];
    if (!node.is<ir::Reduce>()) {
      if (has_one_value_per_line(id)) writer.value(id, at_line);
      body += writer.take_statements(1);
      continue;
    }
    const std::string suffix = fmt::format("_{}", reductions++);
    const std::string vector = vector_name(node.type.data_type, width);
    builder.append(reduction_source(builder, node, width, suffix));

    ExpressionWriter inner = writer;
    const std::string value = inner.value(node.operands[0], at_place);
    std::string statements = inner.take_statements(2);
    statements += fmt::format("    total{0} = accumulate{0}(total{0}, {1}, place.column);\n", suffix, value);
    std::string total = "total" + suffix;
    if (config.takes_turns) {
      body += fmt::format("  {1} other{0} = start{0}();\n", suffix, vector);
      statements += fmt::format("    swap{0}(&total{0}, &other{0});\n", suffix);
      total = fmt::format("accumulate{0}(total{0}, other{0}, 0)", suffix);
    }
    if (config.keeps_values && !has_one_value_per_line(job.task.result)) {
      body += fmt::format("  {} kept{}[STEPS];\n", vector, suffix);
      statements += fmt::format("    kept{}[step] = {};\n", suffix, value);
      writer.bind(node.operands[0], fmt::format("kept{}[step]", suffix));
    }
    body += fmt::format("  {1} total{0} = start{0}();\n{2}  total{0} = finish{0}({3}, line, scratch);\n", suffix,
                        vector, pass(statements), total);
    writer.bind(id, "total" + suffix);
  }

  const bool is_reduced = has_one_value_per_line(job.task.result);
  const Coordinates& at = is_reduced ? at_line : at_place;
  const std::string result = writer.value(job.task.result, at);
  const auto store = [&](std::string_view value) { return builder.write(job.task.write, at, width, value); };
  if (is_reduced) {
    body += fmt::format("  if (line.exists && line.part == 0) {}\n", store(result));
  } else if (unrolls) {
    // The compiler must assume that a store changes what the next step reads, so all reads come first.
    body += fmt::format("  {} results[STEPS];\n", vector_name(job.result_type().data_type, width));
    body += pass(fmt::format("{}    results[step] = {};\n", writer.take_statements(2), result));
    body += pass(fmt::format("    {}\n", store("results[step]")));
  } else {
    body += pass(fmt::format("{}    {}\n", writer.take_statements(2), store(result)));
  }
  builder.append(fmt::format("INLINE void run_line(Operands o, Line line, __local uint4* scratch) {{\n{}}}\n", body));

  const auto steps = static_cast<double>(shape.inner == 1 ? ceil_div(shape.length, width) : shape.length);
  builder.describe_work(
      static_cast<double>(config.lines) * (steps * (1 + vector_operations(job) / 2) + 30 * reductions),
      rows_of(job, job.result_type().size() / shape.outer));
  const int64_t lines_in_tile = config.lines_per_item * (config.group_size / config.split);
  const size_t scratch_bytes = config.split > config.in_warp ? scratch_of_item(width) * config.group_size : 0;
  return std::move(builder).finish("rows", {ceil_div(config.lines, lines_in_tile), config.group_size, scratch_bytes},
                                   static_cast<double>(size * members.size()));
}

}  // namespace fusecl::kernels
