// Convolutions and matrix products.
#include <algorithm>

#include "frontends/tflite/operators.h"
#include "graph/api/axes.h"

namespace fusecl::tflite {
namespace {

using schema::Activation;

struct Operands {
  Value x;
  Value weights;
  Value bias;
};

Operands operands_of(const Operation& op, size_t input, size_t weights, size_t bias) {
  Operands operands{op.input(input), op.weights(weights), op.optional_input(bias)};
  if (is_float(operands.x.data_type()) && op.input(weights).data_type() == DataType::u8) {
    fail<UnsupportedError>("float inputs with UINT8 weights, which early converters wrote, are not supported");
  }
  if (operands.bias) operands.bias = reshape(operands.bias, {-1});
  return operands;
}

Value convolve(const Operation& op, const Operands& operands, const ConvOptions& options, Activation activation) {
  const auto& [x, weights, bias] = operands;
  if (op.is_quantized()) return quantized::conv(x, weights, bias, options, op.quantized_output(activation));
  return activate(conv(x, weights, bias, options), activation);
}

template <class Options>
ConvOptions window_of(const Options& options) {
  return {.stride = {options.stride_h(), options.stride_w()},
          .dilation = {options.dilation_h(), options.dilation_w()},
          .padding = padding_of(options.padding())};
}

Results conv_2d(const Operation& op) {
  const auto& stored = op.options<schema::Conv2DOptions>();
  const Operands operands = operands_of(op, 0, 1, 2);
  ConvOptions options = window_of(stored);
  options.groups = std::max<int64_t>(operands.x.dim(-1) / std::max<int64_t>(operands.weights.dim(-1), 1), 1);
  return convolve(op, operands, options, stored.activation());
}

Results conv_3d(const Operation& op) {
  const auto& stored = op.options<schema::Conv3DOptions>();
  Operands operands = operands_of(op, 0, 1, 2);
  operands.weights = transpose(operands.weights, {4, 0, 1, 2, 3});
  ConvOptions options = window_of(stored);
  options.stride.insert(options.stride.begin(), stored.stride_d());
  options.dilation.insert(options.dilation.begin(), stored.dilation_d());
  return convolve(op, operands, options, stored.activation());
}

Results depthwise(const Operation& op) {
  const auto& stored = op.options<schema::DepthwiseConv2DOptions>();
  const auto [x, weights, bias] = operands_of(op, 0, 1, 2);
  if (op.is_quantized()) {
    return quantized::depthwise_conv2d(x, weights, bias, window_of(stored), op.quantized_output(stored.activation()));
  }
  return activate(depthwise_conv2d(x, weights, bias, window_of(stored)), stored.activation());
}

Results transpose_conv(const Operation& op) {
  const auto& stored = op.options<schema::TransposeConvOptions>();
  const auto [x, weights, bias] = operands_of(op, 2, 1, 3);
  const Shape shape = op.integers(0);
  if (shape.size() != 4) fail("{} is no shape for its output", to_string(shape));
  const ConvTransposeOptions options{.stride = {stored.stride_h(), stored.stride_w()},
                                     .padding = padding_of(stored.padding()),
                                     .output_size = {shape[1], shape[2]}};
  if (op.is_quantized())
    return quantized::conv_transpose(x, weights, bias, options, op.quantized_output(stored.activation()));
  return activate(conv_transpose(x, weights, bias, options), stored.activation());
}

/// MediaPipe's transposed convolution. Its options are the bytes of a C struct.
Results transpose_conv_with_bias(const Operation& op) {
  enum class StoredPadding : int32_t { same = 1, valid = 2 };  // NOLINT(performance-enum-size)
  struct {
    StoredPadding padding;
    int32_t stride_w;
    int32_t stride_h;
  } stored{};
  if (op.custom_options().size() < sizeof(stored)) fail("its options are cut off");
  std::memcpy(&stored, op.custom_options().data(), sizeof(stored));
  if (stored.padding != StoredPadding::same && stored.padding != StoredPadding::valid) fail("its padding is unknown");
  if (std::min(stored.stride_h, stored.stride_w) < 1) fail("its strides must be positive");

  const auto [x, weights, bias] = operands_of(op, 0, 1, 2);
  ConvTransposeOptions options{.stride = {stored.stride_h, stored.stride_w}};
  for (const int axis : {1, 2}) {
    // Unlike the built-in operator, it crops what a forward convolution of its input would pad.
    const int64_t overhang = weights.dim(axis) - (x.dim(axis) - 1) % options.stride[axis - 1] - 1;
    const int64_t cropped = stored.padding == StoredPadding::same ? std::max<int64_t>(overhang, 0) : 0;
    options.pad_before.push_back(cropped / 2);
    options.pad_after.push_back(cropped - cropped / 2);
  }
  return conv_transpose(x, weights, bias, options);
}

Results dense(const Operation& op) {
  const auto& options = op.options<schema::FullyConnectedOptions>();
  if (options.weights_format() != 0) fail<UnsupportedError>("shuffled weights (weights_format) are not supported");
  if (length(options.quant_spec()) > 0) fail<UnsupportedError>("the option quant_spec is not supported");
  const auto [input, weights, bias] = operands_of(op, 0, 1, 2);
  const Value x = options.keep_num_dims() ? input : reshape(input, {-1, weights.dim(-1)});
  if (op.is_quantized()) return quantized::fully_connected(x, weights, bias, op.quantized_output(options.activation()));
  return activate(fully_connected(x, weights, bias), options.activation());
}

Results batch_matmul(const Operation& op) {
  const auto& options = op.options<schema::BatchMatMulOptions>();
  const Value lhs = options.adjoint_x() ? swap_axes(op.input(0), -2, -1) : op.input(0);
  const Value rhs = options.adjoint_y() ? swap_axes(op.weights(1), -2, -1) : op.weights(1);
  return op.is_quantized() ? quantized::matmul(lhs, rhs, op.quantized_output()) : matmul(lhs, rhs);
}

}  // namespace

OperatorRows product_operators() {
  return {
      {"CONV_2D", conv_2d},
      {"CONV_3D", conv_3d},
      {"DEPTHWISE_CONV_2D", depthwise},
      {"TRANSPOSE_CONV", transpose_conv},
      {"custom Convolution2DTransposeBias", transpose_conv_with_bias},
      {"FULLY_CONNECTED", dense},
      {"BATCH_MATMUL", batch_matmul},
  };
}

}  // namespace fusecl::tflite
