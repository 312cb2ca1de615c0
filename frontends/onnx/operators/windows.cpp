// Convolutions and pools. Each transposes to channels-last and back.
#include <algorithm>

#include "frontends/onnx/operators.h"
#include "graph/api/append.h"
#include "graph/api/window.h"
#include "utils/math.h"

namespace fusecl::onnx {
namespace {

std::string_view auto_pad_of(const Operation& op) {
  return op.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

/// The window of `size` cells that the attributes slide over the channels-last `x`.
ir::Window window_of(const Operation& op, const Value& x, const Shape& size) {
  if (op.optional<Shape>("kernel_shape").value_or(size) != size)
    fail("the kernel_shape is not the weights' {}", to_string(size));
  const auto list = [&](std::string_view name) { return op.optional<Shape>(name).value_or(Shape{}); };
  PoolOptions options{.window = size, .stride = list("strides"), .dilation = list("dilations")};
  const Shape pads = list("pads");
  const std::string_view auto_pad = auto_pad_of(op);
  if (auto_pad.starts_with("SAME")) options.padding = Padding::same;
  if (auto_pad == "NOTSET") {
    options.pad_before.assign(pads.begin(), pads.begin() + std::ssize(pads) / 2);
    options.pad_after.assign(pads.begin() + std::ssize(pads) / 2, pads.end());
  }
  ir::Window window = make_window(x, options);
  for (ir::WindowAxis& along : window) {
    if (auto_pad == "SAME_LOWER") std::swap(along.pad_before, along.pad_after);
  }
  return window;
}

template <class Options>
Options options_of(const ir::Window& window, int64_t groups) {
  Options options{.groups = groups};
  for (const ir::WindowAxis& along : window) {
    options.stride.push_back(along.stride);
    options.dilation.push_back(along.dilation);
    options.pad_before.push_back(along.pad_before);
    options.pad_after.push_back(along.pad_after);
  }
  return options;
}

Shape window_size(const Value& weights) {
  const int count = spatial_rank(weights);
  return {weights.shape().end() - count, weights.shape().end()};
}

/// [channels, outputs / groups, window...] -> [outputs, window..., channels / groups].
Value transposed_weights(const Value& weights, int64_t groups) {
  if (groups < 1 || weights.dim(0) % groups != 0)
    fail("{} channels do not divide into {} groups", weights.dim(0), groups);
  Shape grouped = weights.shape();
  grouped[0] /= groups;
  grouped.insert(grouped.begin(), groups);
  const Value reordered = channels_last(reshape(weights, grouped));
  Shape merged(reordered.shape().begin() + 1, reordered.shape().end());
  merged[0] *= groups;
  return reshape(reordered, merged);
}

Results transposed_convolution(const Operation& op) {
  const Value x = channels_last(op.input(0));
  const ir::Window window = window_of(op, x, window_size(op.input(1)));
  const int count = spatial_rank(x);
  auto options = options_of<ConvTransposeOptions>(window, op.integer("group", 1));
  options.output_padding =
      for_each_spatial_axis(op.optional<Shape>("output_padding").value_or(Shape{}), "output_padding", count, 0);
  Shape wanted = op.optional<Shape>("output_shape").value_or(Shape{});
  if (std::ssize(wanted) == x.rank()) wanted.erase(wanted.begin(), wanted.begin() + 2);
  const std::string_view auto_pad = auto_pad_of(op);
  if (!wanted.empty() || auto_pad.starts_with("SAME")) {
    options.output_size = for_each_spatial_axis(wanted, "output_shape", count, 1);
    for (int axis = 0; axis < count; ++axis) {
      const int64_t cells = x.dim(axis + 1);
      if (wanted.empty()) options.output_size[axis] = cells * window[axis].stride;
      const int64_t uncropped = (cells - 1) * window[axis].stride + window[axis].span() + options.output_padding[axis];
      const int64_t excess = std::max<int64_t>(uncropped - options.output_size[axis], 0);
      options.pad_before[axis] = auto_pad == "SAME_UPPER" ? excess / 2 : excess - excess / 2;
    }
  }
  return channels_first(
      conv_transpose(x, transposed_weights(op.input(1), options.groups), op.optional_input(2), options));
}

/// Under `ceil_mode`, a last window that overhangs the padding counts too, unless it starts past the picture.
ir::Window with_overhang(const Operation& op, const Value& x, ir::Window window) {
  if (!op.flag("ceil_mode")) return window;
  for (int axis = 0; axis < std::ssize(window); ++axis) {
    ir::WindowAxis& along = window[axis];
    const int64_t picture_end = along.pad_before + x.dim(axis + 1);
    const int64_t room = picture_end + along.pad_after - along.span();
    if (room <= -along.stride) continue;
    const int64_t last_start = round_up(room, along.stride);
    if (last_start < picture_end) along.pad_after += last_start - room;
  }
  return window;
}

Results pool_maxima(const Operation& op) {
  op.ignore({"storage_order"});  // It concerns the indices, which are not supported.
  const Value x = channels_last(op.input(0));
  const ir::Window window = with_overhang(op, x, window_of(op, x, op.required<Shape>("kernel_shape")));
  return channels_first(append(ir::Pool{ir::Pool::Kind::max, window}, {x}));
}

Results pool_means(const Operation& op) {
  const Value x = channels_last(op.input(0));
  const ir::Window written = window_of(op, x, op.required<Shape>("kernel_shape"));
  const ir::Window window = with_overhang(op, x, written);
  Shape counted_picture = x.shape();
  ir::Window counted = window;
  for (size_t axis = 0; op.flag("count_include_pad") && axis < window.size(); ++axis) {
    counted_picture[axis + 1] += written[axis].pad_before + written[axis].pad_after;
    counted[axis].pad_before = 0;
    counted[axis].pad_after -= written[axis].pad_after;
  }
  return channels_first(window_mean(x, window, window_cell_counts(counted_picture, counted)));
}

}  // namespace

Value convolve(const Operation& op, const Value& x, const Value& weights, const Value& bias) {
  const Value picture = channels_last(x);
  const auto options = options_of<ConvOptions>(window_of(op, picture, window_size(weights)), op.integer("group", 1));
  return channels_first(conv(picture, channels_last(weights), bias, options));
}

OperatorRows window_operators() {
  return {
      {"AveragePool", pool_means},
      {"Conv",
       [](const Operation& op) -> Results { return convolve(op, op.input(0), op.input(1), op.optional_input(2)); }},
      {"ConvTranspose", transposed_convolution},
      {"MaxPool", pool_maxima},
  };
}

}  // namespace fusecl::onnx
