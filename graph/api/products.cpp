#include "graph/api/products.h"

#include <algorithm>
#include <utility>

#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/api/window.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

/// `values` as a constant beside `like`, in its type, laid along `axis` of a tensor of `rank` axes.
template <class T>
Value channel_constant(const std::vector<T>& values, const Value& like, int axis = 0, int rank = 1) {
  const Shape shape = values.size() == 1 ? Shape{} : along_axis(std::ssize(values), axis, rank);
  return like.graph().constant(Tensor(shape, values).converted(like.data_type()));
}

/// For each result of `op`, the sum of the floats `x` that meet in it; it broadcasts along the outputs.
Value input_sums(const ir::MatMul& /*op*/, const Value& x, const Shape& /*weights*/) {
  return reduce_sum(x, {.axes = {-1}, .keep_dims = true});
}

Value input_sums(const ir::Conv& op, const Value& x, Shape weights) {
  const int64_t outputs = std::exchange(weights[0], op.groups);
  Value sums = append(op, {x, x.graph().constant(Tensor::filled({x.data_type(), weights}, 1))});
  if (op.groups == 1 || op.groups == outputs) return sums;
  std::vector<int32_t> groups(outputs);
  for (int64_t output = 0; output < outputs; ++output)
    groups[output] = static_cast<int32_t>(output * op.groups / outputs);
  return gather(sums, x.graph().constant(Tensor({outputs}, groups)), -1);
}

/// `op` on `x` and `weights`, whose axis `output_axis` becomes the result's last.
template <class Product>
Value product(Product op, const Value& x, const Value& weights, int output_axis) {
  const Quantization& quantization = weights.type().quantization;
  const std::optional<int32_t> x_zero_point = common_zero_point(x);
  const std::optional<int32_t> weights_zero_point = common_zero_point(weights);
  const bool scaled = is_float(x.data_type()) && !quantization.empty();
  if (scaled && quantization.per_axis() && quantization.axis != output_axis) {
    // Such scales and zero points cannot be taken out of the sum.
    const auto spread = [&](const auto& values) {
      return channel_constant(values, x, quantization.axis, weights.rank());
    };
    return append(op,
                  {x, (cast(weights, x.data_type()) - spread(quantization.zero_points)) * spread(quantization.scales)});
  }
  if (scaled && !weights_zero_point) {
    // x (w - z) = x w - sum(x) z, which leaves the weights in 8 bits.
    Value sums = append(op, {x, weights});
    return (sums - input_sums(op, x, weights.shape()) * channel_constant(quantization.zero_points, x)) *
           channel_constant(quantization.scales, x);
  }
  if (!x_zero_point || !weights_zero_point) fail<UnsupportedError>("an 8-bit operand needs one zero point throughout");
  op.zero_points = {*x_zero_point, *weights_zero_point};
  Value sums = append(op, {x, weights});
  return scaled ? sums * channel_constant(quantization.scales, x) : sums;
}

Value add_bias(const Value& x, const Value& bias) {
  if (!bias) return x;
  if (bias.shape() != Shape{x.dim(-1)}) fail("the bias must be [{}]", x.dim(-1));
  return x + bias;
}

/// [1, height, width, outputs] as a convolution's weights: [outputs, height, width, 1].
Value depthwise_weights(const Value& weights) {
  if (weights.rank() != 4 || weights.dim(0) != 1) fail("the weights must be [1, height, width, channels * multiplier]");
  return transpose(weights, {3, 1, 2, 0});
}

}  // namespace

std::optional<int32_t> common_zero_point(const Value& x) {
  const std::vector<int32_t>& zero_points = x.type().quantization.zero_points;
  if (zero_points.empty()) return 0;
  if (std::ranges::count(zero_points, zero_points[0]) != std::ssize(zero_points)) return std::nullopt;
  return zero_points[0];
}

Value matmul(const Value& lhs, const Value& rhs) {
  return compose("matmul", {lhs, rhs}, [&] { return product(ir::MatMul{}, lhs, rhs, rhs.rank() - 1); });
}

Value fully_connected(const Value& x, const Value& weights, const Value& bias) {
  return compose("fully_connected", {x, weights, bias}, [&] {
    if (weights.rank() != 2) fail("the weights must be [outputs, inputs]");
    if (x.rank() == 1) return reshape(fully_connected(reshape(x, {1, x.dim(0)}), weights, bias), {weights.dim(0)});
    if (x.dim(-1) != weights.dim(1)) fail("there are {} inputs, but the weights take {}", x.dim(-1), weights.dim(1));
    return add_bias(matmul(x, transpose(weights, {1, 0})), bias);
  });
}

Value conv(const Value& x, const Value& weights, const Value& bias, const ConvOptions& options) {
  return compose("conv", {x, weights, bias}, [&] {
    return add_bias(product(ir::Conv{make_window(x, weights, options), options.groups}, x, weights, 0), bias);
  });
}

Value conv2d(const Value& x, const Value& weights, const Value& bias, const ConvOptions& options) {
  return compose("conv2d", {x, weights, bias}, [&] {
    expect_two_spatial_axes(x);
    return conv(x, weights, bias, options);
  });
}

Value depthwise_conv2d(const Value& x, const Value& weights, const Value& bias, const ConvOptions& options) {
  return compose("depthwise_conv2d", {x, weights, bias}, [&] {
    expect_two_spatial_axes(x);
    if (options.groups != 1 && options.groups != x.dim(-1)) fail("it has one group for each channel");
    ConvOptions grouped = options;
    grouped.groups = x.dim(-1);
    return conv(x, depthwise_weights(weights), bias, grouped);
  });
}

}  // namespace fusecl
