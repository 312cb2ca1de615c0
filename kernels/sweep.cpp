// The generators whose results are independent of each other, except for windows.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "kernels/addressing.h"
#include "kernels/generators.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

/// The views that a group without an anchor reads and writes, each with one element for each result.
std::vector<ir::View> views_of(const Job& job) {
  std::vector<ir::View> views{job.task.write.view};
  if (job.task.group.members.empty()) views.push_back(job.task.reads.at(job.task.result).view);
  for (const ir::NodeId member : job.task.group.members) {
    const ir::Node& node = job.graph[member];
    for (const ir::NodeId operand : std::span(node.operands).subspan(node.is<ir::Gather>() ? 1 : 0)) {
      const auto outside = job.task.reads.find(operand);
      if (outside == job.task.reads.end()) continue;
      const ir::View& view = outside->second.view;
      views.push_back(node.is<ir::Elementwise>() ? view.broadcast(node.type.shape) : view);
    }
  }
  return views;
}

double access_cost(const Target& target, const Addressing& address, int width) {
  const double in_run = address.stride == 0 || address.stride == 1 ? 1 : width;
  const double scattered = 4.0 * width;
  if (!address.is_scattered) return in_run;
  if (address.run_length == 0 || !target.is_cpu()) return scattered;
  return in_run + 2 + scattered * width / static_cast<double>(address.run_length);
}

/// Long rows waste few lanes, but short ones may keep a broadcast or a transposed operand from being gathered.
Sweep cheapest_grid(const Target& target, const Job& job, int widest) {
  const TensorType& type = job.result_type();
  const std::vector<ir::View> views = views_of(job);
  Sweep best;
  double best_cost = std::numeric_limits<double>::infinity();
  for (int axis = 0; axis <= type.rank(); ++axis) {
    const int64_t columns = element_count(type.shape, axis, type.rank());
    Sweep sweep{type.size() / columns, columns, std::min(width_along(target, columns), widest),
                target.is_cpu() ? vector_operations(job) : static_cast<double>(job.task.group.members.size())};
    // On a GPU each visit is a work-item, and starting one costs more than gathering a vector does.
    if (!target.is_cpu()) sweep.visit_cost += 12;
    for (const ir::View& view : views) {
      const Addressing address = address_vector(view, {{"row", sweep.rows}, {"column", columns}}, sweep.width);
      sweep.visit_cost += access_cost(target, address, sweep.width);
    }
    const double cost =
        static_cast<double>(sweep.rows) * (static_cast<double>(ceil_div(columns, sweep.width)) * sweep.visit_cost + 2);
    if (cost < best_cost) {
      best_cost = cost;
      best = sweep;
    }
  }
  return best;
}

}  // namespace

int width_along(const Target& target, int64_t columns) {
  const auto count = static_cast<uint64_t>(columns);
  // On a GPU a partial vector would make one work-item's neighbours wait, and would cost every row its alignment.
  const uint64_t fitting = target.is_cpu() ? std::bit_ceil(count) : uint64_t{1} << std::countr_zero(count);
  return static_cast<int>(std::min<uint64_t>(fitting, target.vector_width()));
}

Kernel finish_sweep(KernelBuilder builder, std::string kind, const Sweep& sweep, double flops) {
  const Target& target = builder.target();
  const int64_t vectors = ceil_div(sweep.columns, sweep.width);
  int64_t rows_per_item = 1;
  int64_t vectors_per_item = 1;
  if (target.is_cpu()) {
    const int64_t tiles = target.cpu_tiles(static_cast<double>(sweep.rows * vectors) * sweep.visit_cost);
    rows_per_item = ceil_div(sweep.rows, tiles);
    vectors_per_item = ceil_div(vectors, ceil_div(tiles, sweep.rows));
  }
  constexpr int64_t kStackVectors = 16;
  constexpr int64_t kStackRows = 8;
  int64_t stack_vectors = std::min(vectors, kStackVectors);
  while (vectors % stack_vectors != 0) --stack_vectors;
  // Narrower stacks would split cache lines.
  const bool stacks = sweep.rows_share_reads && !target.is_cpu() && 2 * stack_vectors >= kStackVectors;
  const int64_t stack_rows = stacks ? std::min(kStackRows, sweep.rows) : 1;
  builder.define({{"STACK_ROWS", stack_rows}, {"STACK_VECTORS", stack_vectors}});
  builder.define("ROWS", sweep.rows);
  builder.define("COLUMNS", sweep.columns);
  builder.define("WIDTH", sweep.width);
  builder.define("ROWS_PER_ITEM", rows_per_item);
  builder.define("COLUMNS_PER_ITEM", vectors_per_item * sweep.width);
  builder.define("BAND_ROWS", sweep.rows / std::max<int64_t>(sweep.band_rows.count(), 1));
  builder.describe_work(static_cast<double>(sweep.rows * vectors) * sweep.visit_cost / 2, sweep.band_rows);
  builder.include("sweep.cl");
  const int64_t items = round_up(ceil_div(sweep.rows, rows_per_item), stack_rows) * ceil_div(vectors, vectors_per_item);
  return std::move(builder).finish(std::move(kind), {ceil_div(items, target.group_size()), target.group_size()}, flops);
}

Kernel generate_elementwise(KernelBuilder builder, const Job& job) {
  if (std::optional<Kernel> kernel = generate_transpose(builder, job)) return std::move(*kernel);
  // Packing runs once, and mostly moves its lanes one by one. Short vectors do that as fast, and build sooner.
  const int widest = builder.is_constant(job.task.write) ? 4 : builder.target().vector_width();
  Sweep sweep = cheapest_grid(builder.target(), job, widest);
  sweep.band_rows = rows_of(job, sweep.rows == 1 ? sweep.width : sweep.columns);
  add_epilogue(builder, job, sweep.columns, sweep.width);
  builder.include("elementwise.cl");
  const size_t operations = job.task.group.members.size();
  return finish_sweep(std::move(builder), operations == 0 ? "copy" : "elementwise", sweep,
                      static_cast<double>(operations * job.result_type().size()));
}

Kernel generate_gather(KernelBuilder builder, const Job& job) {
  const TensorType& data = job.operand_type(0);
  const TensorType& indices = job.operand_type(1);
  const int axis = job.anchor().as<ir::Gather>()->axis;
  const int64_t slice = element_count(data.shape, axis + 1, data.rank());
  const bool by_lanes = slice == 1 && builder.target().is_cpu();
  const int64_t columns = by_lanes ? indices.size() : slice;
  const int width = width_along(builder.target(), columns);
  const Sweep sweep{job.result_type().size() / columns, columns, width, by_lanes ? 2.0 * width : 4};

  builder.define("LENGTH", data.shape[axis]);
  const Coordinates at{{"i", indices.size()}};
  const int index_width = by_lanes ? width : 1;
  builder.add_function(
      vector_name(DataType::i32, index_width), "read_index", at,
      fmt::format("{}({}, LENGTH)", builder.library().arithmetic("op_resolve_index", indices.data_type, index_width),
                  builder.read(job.operand(1), at, index_width)));
  if (by_lanes) {
    const DataType stored = builder.stored_type(job.operand(0));
    builder.define("DATA", builder.pointer(job.operand(0)));
    builder.define("GATHER", builder.library().memory("gather_all", stored, width));
    builder.define("LOAD", builder.library().memory("load", stored, width));
    builder.define("LANES", width);
    builder.define("Indices", vector_name(DataType::i32, width));
    builder.define("Data", vector_name(stored, width));
  } else {
    builder.define("COUNT", indices.size());
    builder.add_reader("read_data", job.operand(0), {{"row", data.size() / columns}, {"column", columns}}, width);
  }
  add_epilogue(builder, job, columns, width);
  builder.include(by_lanes ? "gather_lanes.cl" : "gather.cl");
  return finish_sweep(std::move(builder), "gather", sweep, 0);
}

Kernel generate_resample(KernelBuilder builder, const Job& job) {
  const TensorType& picture = job.operand_type(0);
  const int64_t channels = picture.shape[3];
  const int64_t taps = job.operand_type(1).shape[1] * job.operand_type(3).shape[1];
  const int64_t line = job.anchor().type.shape[2];
  const int width = width_along(builder.target(), channels);
  const int64_t vectors = builder.target().is_cpu() ? ceil_div(channels, width) : 1;
  // An enlarged line takes each column several times. Its blend lies on the stack.
  const bool blends_ahead =
      builder.target().is_cpu() && taps > 1 && line > picture.shape[2] && picture.shape[2] * vectors <= 2048;
  const int64_t strip = blends_ahead ? line : builder.target().is_cpu() ? even_part(line, 64) : 1;
  Rows rows = rows_of(job, line * channels, reach_of_resampling(job));
  rows.overreach_bytes = width * static_cast<int64_t>(size_of(picture.data_type));
  const Sweep sweep{
      job.result_type().size() / channels / line * ceil_div(line, strip), vectors > 1 ? width : channels, width,
      static_cast<double>(strip * vectors) * (static_cast<double>(4 + 3 * taps) + vector_operations(job)), rows};

  const auto add_table = [&](const std::string& axis, const std::string& name, size_t operand, int64_t input_size) {
    const Shape& shape = job.operand_type(operand).shape;
    builder.define("IN_" + axis, input_size);
    builder.define("OUT_" + axis, shape[0]);
    builder.define("TAPS_" + axis, shape[1]);
    const Coordinates at{{"i", shape[0]}, {"tap", shape[1]}};
    builder.add_reader("read_" + name + "s", job.operand(operand), at, 1);
    builder.add_reader("read_" + name + "_weights", job.operand(operand + 1), at, 1);
  };
  add_table("Y", "row", 1, picture.shape[1]);
  add_table("X", "column", 3, picture.shape[2]);
  builder.define({{"STRIP", strip}, {"VECTORS", vectors}, {"LANES", width}, {"BLENDS_AHEAD", blends_ahead}});
  builder.define("TAP_UNROLL", taps <= 16 && builder.target().is_cpu() ? "UNROLL" : "");
  builder.define("Weight", vector_name(picture.data_type));
  builder.define("Sum", vector_name(picture.data_type, sweep.width));
  const Coordinates at{{"pixel", picture.size() / channels}, {"channel", channels}};
  std::string cell = builder.read(job.operand(0), at, width);
  if (channels < width && job.operand(0).view.is_dense()) {
    // One load that runs on into the next pixel is quicker than a load for each channel.
    cell = fmt::format("pixel < {} ? {}({} + pixel * {}, 1, {}, 0) : {}", at[0].extent - 1,
                       builder.library().memory("load", builder.stored_type(job.operand(0)), width),
                       builder.pointer(job.operand(0)), channels, width, cell);
  }
  builder.add_function("Sum", "read_picture", at, cell);
  add_epilogue(builder, job, channels, sweep.width);
  builder.include("resample.cl");
  return finish_sweep(std::move(builder), "resample", sweep,
                      2.0 * static_cast<double>(taps * job.result_type().size()));
}

}  // namespace fusecl::kernels
