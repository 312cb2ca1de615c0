// The generator for depthwise convolution and pooling.
#include "kernels/window.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/generators.h"
#include "kernels/sweep.h"
#include "kernels/weights.h"
#include "kernels/window_words.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

/// The most taps of an eager visit, which is unrolled.
constexpr int64_t kMostEagerTaps = 49;

/// The outputs along Y, where a window of one axis has one.
int64_t lines_of(const Job& job) {
  return window_of(job).size() > 1 ? job.anchor().type.shape.end()[-3] : 1;
}

/// How many visits cover one vector of channels.
int64_t count_visits(const Job& job, const Strips& strips) {
  const TensorType& result = job.anchor().type;
  const int64_t line = result.shape.end()[-2];
  const int64_t planes = result.size() / result.shape.back() / line / lines_of(job);
  return planes * ceil_div(lines_of(job), strips.lines) * ceil_div(line, strips.length);
}

/// The smallest eager visit of which at most `items` cover the result, if any does. Long strips load each cell the
/// fewest times, so it is the vector that shrinks, down to one word of the picture.
std::optional<Strips> strips_for_one_turn(const Job& job, int widest, int in_word, int64_t items) {
  constexpr int64_t kMostSums = 64;
  const Shape& result = job.anchor().type.shape;
  Strips strips{std::min(widest, in_word), even_part(result.end()[-2], 8), 1, true};
  while (count_visits(job, strips) * (result.back() / strips.width) > items) {
    if (strips.width < std::min(widest, 2)) {
      strips.width = 2;
    } else if (++strips.lines > lines_of(job) || strips.width * strips.length * strips.lines > kMostSums) {
      return std::nullopt;
    }
  }
  return strips;
}

/// Larger strips load less, and smaller ones give a GPU more work-items.
Strips choose_strips(const KernelBuilder& builder, const Job& job) {
  const Target& target = builder.target();
  const TensorType& result = job.anchor().type;
  const ir::Window& window = window_of(job);
  const int width = width_along(target, result.shape.back());
  const int64_t line = result.shape.end()[-2];
  if (target.is_cpu())
    return {width, even_part(line, target.device.vector_registers >= 32 && has_short_epilogue(job) ? 8 : 4)};

  const bool is_mobile = target.kernel_class == KernelClass::mobile;
  const int64_t items = int64_t{target.device.compute_units} * (is_mobile ? 1024 : 256);
  if (!is_mobile && taps_of(window) <= kMostEagerTaps) {
    const auto in_word = static_cast<int>(std::max<size_t>(4 / size_of(builder.stored_type(job.operand(0))), 1));
    if (const std::optional<Strips> strips = strips_for_one_turn(job, width, in_word, items)) return *strips;
  }
  if (!is_mobile && taps_of(window) <= 9) {
    const bool lines_overlap = lines_of(job) > 1 && window.end()[-2].dilation == 1;
    return {width, even_part(line, window.back().stride > 1 ? 4 : 8), lines_overlap ? 2 : 1, true};
  }
  return {width, even_part(line, std::min<int64_t>(ceil_div(result.size() / width, items), is_mobile ? 4 : 8))};
}

/// Adds `read_weights` and `ACCUMULATE` for a depthwise convolution.
void add_product(KernelBuilder& builder, const Job& job, const ir::Access& weights, const Coordinates& at, int width) {
  const ir::ZeroPoints zero_points = job.anchor().as<ir::Conv>()->zero_points;
  const DataType type = job.anchor().type.data_type;
  builder.add_function("Sum", "read_weights", at, read_weights(builder, weights, at, width, type, zero_points.rhs));
  if (is_float(type)) {
    builder.define("ACCUMULATE(sum, cell, weight)", "((cell) * (weight) + (sum))");
  } else {
    builder.define("ACCUMULATE(sum, cell, weight)",
                   fmt::format("{}(sum, cell, weight)", builder.library().arithmetic("add_product", type, width)));
  }
}

}  // namespace

bool is_channelwise(const Job& job) {
  if (job.task.group.anchor == ir::kNoNode) return false;
  const auto* conv = job.anchor().as<ir::Conv>();
  return job.anchor().is<ir::Pool>() || (conv != nullptr && conv->groups > 1 && job.operand_type(1).shape.back() == 1);
}

const ir::Window& window_of(const Job& job) {
  const auto* pool = job.anchor().as<ir::Pool>();
  return pool != nullptr ? pool->window : job.anchor().as<ir::Conv>()->window;
}

int64_t taps_of(const ir::Window& window) {
  int64_t taps = 1;
  for (const ir::WindowAxis& axis : window) taps *= axis.size;
  return taps;
}

double window_flops(const Job& job) {
  return (job.anchor().is<ir::Pool>() ? 1 : 2) *
         static_cast<double>(taps_of(window_of(job)) * job.anchor().type.size());
}

std::string zero_point_of(const Job& job) {
  return literal(job.anchor().is<ir::Pool>() ? 0 : padding_of(job), job.anchor().type.data_type);
}

double padding_of(const Job& job) {
  const auto* pool = job.anchor().as<ir::Pool>();
  if (pool == nullptr) return job.anchor().as<ir::Conv>()->zero_points.lhs;
  return pool->kind == ir::Pool::Kind::max ? Tensor::filled({job.anchor().type.data_type}, -INFINITY).at(0) : 0;
}

void define_window(KernelBuilder& builder, const ir::Window& window, const Shape& input, const Shape& output) {
  const int64_t missing = 3 - std::ssize(window);
  for (int64_t index = 0; index < 3; ++index) {
    const int64_t axis = index - missing;
    const ir::WindowAxis along = axis < 0 ? ir::WindowAxis{} : window[axis];
    const auto define = [&](std::string_view name, int64_t value) {
      builder.define(fmt::format("{}_{}", name, "ZYX"[index]), value);
    };
    define("IN", axis < 0 ? 1 : input[axis + 1]);
    define("OUT", axis < 0 ? 1 : output[axis + 1]);
    define("SIZE", along.size);
    define("STRIDE", along.stride);
    define("DILATION", along.dilation);
    define("PAD", along.pad_before);
  }
}

void add_window_loop(KernelBuilder& builder, const Job& job, std::string_view cell, const ir::Access& weights,
                     const Strips& strips) {
  const auto* pool = job.anchor().as<ir::Pool>();
  const DataType type = job.anchor().type.data_type;
  const int64_t channels = job.anchor().type.shape.back();
  const int64_t taps = taps_of(window_of(job));
  builder.define({{"STRIP", strips.length}, {"LINES", strips.lines}, {"SKIPS_PADDING", !strips.is_eager}});
  builder.define("Sum", vector_name(type, strips.width));
  builder.define_unroll("TAP_UNROLL", window_of(job).back().size <= 7);
  builder.define_unroll("LINE_UNROLL", strips.is_eager || taps <= (builder.target().is_cpu() ? 9 : 25));

  const Coordinates tap{{"tap", taps}, {"channel", channels}};
  if (pool != nullptr) {
    const bool is_max = pool->kind == ir::Pool::Kind::max;
    builder.add_function("Sum", "read_weights", tap, "(Sum)(0)");
    builder.define("ACCUMULATE(sum, cell, weight)",
                   builder.library().arithmetic(is_max ? "op_maximum" : "op_add", type, strips.width) + "(sum, cell)");
  } else if (stacks_lines(builder.target(), job)) {
    define_stacks(builder, job, weights);
  } else {
    add_product(builder, job, weights, tap, strips.width);
  }
  builder.define("IDENTITY", literal(pool != nullptr ? padding_of(job) : 0, type));
  builder.add_function("Sum", "read_picture", {{"pixel"}, {"channel"}}, cell);
  add_epilogue(builder, job, channels, strips.width);
  builder.include("window.cl");
  if (stacks_lines(builder.target(), job)) builder.include("window_words.cl");
}

Kernel generate_window(KernelBuilder builder, const Job& job, const ir::Access& weights) {
  const ir::Node& node = job.anchor();
  const ir::Window& window = window_of(job);
  const Shape& input = job.operand_type(0).shape;
  const Shape& output = node.type.shape;
  const int64_t channels = output.back();
  const int64_t line = output[output.size() - 2];
  const int64_t taps = taps_of(window);
  Strips visit = choose_strips(builder, job);
  // The compiler of Intel's CPU runtime crashes on some eager visits of one lane.
  if (visit.width == 1 && !builder.target().device.is_gpu) visit.is_eager = false;
  const int width = visit.width;
  const int64_t strip = visit.length;

  // With a depth multiplier, each input channel stands once for each of its outputs.
  ir::Access picture = job.operand(0);
  picture.view.axes.push_back({channels / input.back(), {{channels / input.back(), 0}}});
  const Coordinates at{{"pixel", job.operand_type(0).size() / input.back()}, {"channel", channels}};
  define_window(builder, window, input, output);
  add_window_loop(builder, job, builder.read(picture, at, width) + " - " + zero_point_of(job), weights, visit);

  const Sweep sweep{count_visits(job, visit),
                    channels,
                    width,
                    static_cast<double>(strip) * (static_cast<double>(taps + 6) + vector_operations(job)),
                    rows_of(job, line * channels, reach_of_window(job, window)),
                    true};
  return finish_sweep(std::move(builder), node.is<ir::Pool>() ? "pool" : "depthwise", sweep, window_flops(job));
}

}  // namespace fusecl::kernels
