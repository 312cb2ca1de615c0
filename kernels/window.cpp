// The generator for depthwise convolution and pooling.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/generators.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

/// The outputs in a strip. Longer ones load less, and shorter ones give a GPU more work-items.
int64_t strip_length(const Target& target, const Job& job, int64_t line, int64_t vectors) {
  constexpr int64_t kItemsForEachUnit = 1024;
  int64_t longest = target.device.vector_registers >= 32 && has_short_epilogue(job) ? 8 : 4;
  if (!target.is_cpu())
    longest = std::clamp<int64_t>(vectors / (target.device.compute_units * kItemsForEachUnit), 1,
                                  target.kernel_class == KernelClass::mobile ? 4 : 8);
  return ceil_div(line, ceil_div(line, longest));
}

/// Adds `read_weights` and `ACCUMULATE` for a depthwise convolution, and returns what padding stands for.
double add_product(KernelBuilder& builder, const Job& job, const ir::Access& weights, const Coordinates& at,
                   int width) {
  const ir::ZeroPoints zero_points = job.anchor().as<ir::Conv>()->zero_points;
  const DataType type = job.anchor().type.data_type;
  builder.add_function("Sum", "read_weights", at, read_weights(builder, weights, at, width, type, zero_points.rhs));
  if (is_float(type)) {
    builder.define("ACCUMULATE(sum, cell, weight)", "((cell) * (weight) + (sum))");
  } else {
    builder.define("ACCUMULATE(sum, cell, weight)",
                   fmt::format("{}(sum, cell, weight)", builder.library().arithmetic("add_product", type, width)));
  }
  return zero_points.lhs;
}

}  // namespace

std::string read_weights(KernelBuilder& builder, const ir::Access& weights, const Coordinates& at, int width,
                         DataType sum_type, int32_t zero_point) {
  std::string value = builder.read(weights, at, width);
  if (zero_point != 0) value = fmt::format("{} - {}", value, literal(zero_point, DataType::i32));
  if (is_float(builder.stored_type(weights)) || !is_float(sum_type)) return value;
  return converted(value, sum_type, width);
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

Kernel generate_window(KernelBuilder builder, const Job& job, const ir::Access& weights) {
  const ir::Node& node = job.anchor();
  const auto* pool = node.as<ir::Pool>();
  const ir::Window& window = pool != nullptr ? pool->window : node.as<ir::Conv>()->window;
  const Shape& input = job.operand_type(0).shape;
  const Shape& output = node.type.shape;
  const DataType type = node.type.data_type;
  const int64_t channels = output.back();
  const int64_t line = output[output.size() - 2];
  const int width = width_along(builder.target(), channels);
  const int64_t strip = strip_length(builder.target(), job, line, node.type.size() / width);
  int64_t taps = 1;
  for (const ir::WindowAxis& axis : window) taps *= axis.size;

  define_window(builder, window, input, output);
  builder.define("STRIP", strip);
  builder.define("Sum", vector_name(type, width));
  builder.define_unroll("TAP_UNROLL", window.back().size <= 7);
  builder.define_unroll("LINE_UNROLL", !builder.target().is_cpu() && taps <= 25);

  const Coordinates tap{{"tap", taps}, {"channel", channels}};
  double zero_point = 0;
  const bool is_max = pool != nullptr && pool->kind == ir::Pool::Kind::max;
  if (pool != nullptr) {
    builder.add_function("Sum", "read_weights", tap, "(Sum)(0)");
    builder.define("ACCUMULATE(sum, cell, weight)",
                   builder.library().arithmetic(is_max ? "op_maximum" : "op_add", type, width) + "(sum, cell)");
  } else {
    zero_point = add_product(builder, job, weights, tap, width);
  }
  builder.define("IDENTITY", literal(is_max ? Tensor::filled({type}, -INFINITY).at(0) : 0, type));

  // With a depth multiplier, each input channel stands once for each of its outputs.
  ir::Access picture = job.operand(0);
  picture.view.axes.push_back({channels / input.back(), {{channels / input.back(), 0}}});
  const Coordinates at{{"pixel", job.operand_type(0).size() / input.back()}, {"channel", channels}};
  builder.add_function("Sum", "read_picture", at,
                       fmt::format("{} - {}", builder.read(picture, at, width), literal(zero_point, type)));
  add_epilogue(builder, job, channels, width);
  builder.include("window.cl");

  const int64_t strips = node.type.size() / channels / line * ceil_div(line, strip);
  const Sweep sweep{strips, channels, width, static_cast<double>(strip * (taps + 4))};
  return finish_sweep(std::move(builder), pool != nullptr ? "pool" : "depthwise", sweep,
                      (pool != nullptr ? 1.0 : 2.0) * static_cast<double>(taps * node.type.size()));
}

}  // namespace fusecl::kernels
