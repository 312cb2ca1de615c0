#include "graph/api/append.h"
#include "graph/api/products.h"
#include "graph/api/quantized_steps.h"

namespace fusecl::quantized {
namespace {

/// The i32 `sums` of `x` and `weights` as the output. The weights' `output_axis` is the last axis of `sums`.
Value finish(const Value& sums, const Value& x, const Value& weights, int output_axis, const Output& output) {
  const float input_scale = encoding_of(x).scale;
  const Quantization& quantization = weights.type().quantization;
  if (quantization.empty()) fail("the weights have no scale and zero point");
  if (quantization.per_axis() && quantization.axis != output_axis) {
    fail<UnsupportedError>("the weights' scales must lie along their outputs");
  }
  std::vector<double> factors;
  for (const float scale : quantization.scales) {
    // LiteRT's older, unsigned kernels multiply the two scales in f32.
    const double step = x.data_type() == DataType::u8 ? input_scale * scale : static_cast<double>(input_scale) * scale;
    factors.push_back(step / output.scale);
  }
  return store(rescale(sums, factors, {std::ssize(factors)}), output);
}

}  // namespace

Value matmul(const Value& lhs, const Value& rhs, const Output& output) {
  return compose("quantized::matmul", {lhs, rhs},
                 [&] { return finish(fusecl::matmul(lhs, rhs), lhs, rhs, rhs.rank() - 1, output); });
}

Value fully_connected(const Value& x, const Value& weights, const Value& bias, const Output& output) {
  return compose("quantized::fully_connected", {x, weights, bias},
                 [&] { return finish(fusecl::fully_connected(x, weights, bias), x, weights, 0, output); });
}

Value conv(const Value& x, const Value& weights, const Value& bias, const ConvOptions& options, const Output& output) {
  return compose("quantized::conv", {x, weights, bias},
                 [&] { return finish(fusecl::conv(x, weights, bias, options), x, weights, 0, output); });
}

Value depthwise_conv2d(const Value& x, const Value& weights, const Value& bias, const ConvOptions& options,
                       const Output& output) {
  return compose("quantized::depthwise_conv2d", {x, weights, bias},
                 [&] { return finish(fusecl::depthwise_conv2d(x, weights, bias, options), x, weights, 3, output); });
}

Value conv_transpose(const Value& x, const Value& weights, const Value& bias, const ConvTransposeOptions& options,
                     const Output& output) {
  return compose("quantized::conv_transpose", {x, weights, bias}, [&] {
    const PhasedConv lowered(x, weights, bias, options);
    return lowered.interleave(conv(x, lowered.weights, lowered.bias, lowered.options, output));
  });
}

}  // namespace fusecl::quantized
