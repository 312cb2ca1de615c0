// Operators on quantized tensors: 8-bit integers that stand for real numbers through a scale and a zero point.
//
// They compute in integers, and round as LiteRT's reference kernels do. Activations have one scale; weights may have
// one for each output channel. The operators of ops.h that only move or pick elements, such as `reshape`, `pad`,
// `max_pool` and `resize_nearest`, take quantized tensors as they are.
#pragma once

#include <fusecl/ops.h>

#include <functional>
#include <limits>

namespace fusecl::quantized {

/// How a result is stored. `lowest` and `highest` are real numbers that clamp it: 0 and 6 are ReLU6.
struct Output {
  DataType data_type = DataType::i8;
  float scale = 1;
  int32_t zero_point = 0;
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

/// The number multiplier * 2^(shift - 31).
struct FixedPoint {
  int32_t multiplier = 0;
  int32_t shift = 0;
};

/// `factor` with a multiplier in [2^30, 2^31) or 0, and a shift in [-31, 30]. Throws `InvalidError` unless it is
/// finite.
FixedPoint to_fixed_point(double factor);

// Conversions ---------------------------------------------------------------------------------------------------------

/// Stores floats, with ties to even, or gives a quantized tensor another scale, zero point or sign.
Value quantize(const Value& x, const Output& output);
/// The real numbers that `x` stands for, as f32.
Value dequantize(const Value& x);
/// `dequantize(gather(...))` of a table that stays in 8 bits, and that may have a scale for each row or column.
Value gather_dequantized(const Value& table, const Value& indices, int axis = 0);

// Products ------------------------------------------------------------------------------------------------------------
//
// The operands are laid out as in ops.h. A bias is i32, in steps of the input's scale times the weights', or absent.

Value matmul(const Value& lhs, const Value& rhs, const Output& output);
Value fully_connected(const Value& x, const Value& weights, const Value& bias, const Output& output);
Value conv(const Value& x, const Value& weights, const Value& bias, const ConvOptions& options, const Output& output);
Value depthwise_conv2d(const Value& x, const Value& weights, const Value& bias, const ConvOptions& options,
                       const Output& output);
Value conv_transpose(const Value& x, const Value& weights, const Value& bias, const ConvTransposeOptions& options,
                     const Output& output);

// Element-wise --------------------------------------------------------------------------------------------------------

Value add(const Value& a, const Value& b, const Output& output);  ///< These three broadcast, and take any scales.
Value subtract(const Value& a, const Value& b, const Output& output);
Value multiply(const Value& a, const Value& b, const Output& output);

/// Any element-wise `function` of floats, such as `sigmoid`, `tanh` or `hard_swish`, as a table of its 256 results.
/// `function` is called at once, on a value of another graph.
Value tabulate(const Value& x, const std::function<Value(const Value&)>& function, const Output& output);

// Along axes ----------------------------------------------------------------------------------------------------------

Value average_pool(const Value& x, const PoolOptions& options, const Output& output);   ///< Sums in i32.
Value reduce_sum(const Value& x, const ReduceOptions& options, const Output& output);   ///< Likewise.
Value reduce_mean(const Value& x, const ReduceOptions& options, const Output& output);  ///< Likewise.
/// The exponentials come from a table, and are summed in f32.
Value softmax(const Value& x, const SoftmaxOptions& options, const Output& output);

/// The result keeps the quantization of `x`. For i8, as in LiteRT, the step from one output cell to the next is
/// rounded to 1/1024 of an input cell.
Value resize_bilinear(const Value& x, int64_t height, int64_t width,
                      ResizeCoordinates coordinates = ResizeCoordinates::half_pixel);

}  // namespace fusecl::quantized
