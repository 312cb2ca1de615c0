// The parts of the products that the transposed convolution and the quantized API build on.
#pragma once

#include <fusecl/ops.h>

#include <optional>

namespace fusecl {

/// The zero point of `x`, if it has the same one throughout. Without quantization it is 0.
std::optional<int32_t> common_zero_point(const Value& x);

/// A transposed convolution as an ordinary one of stride 1, so that no inserted zeros are multiplied.
///
/// Cells of the result that lie a whole number of strides apart have the same phase, and meet the same taps of the
/// window. Each phase gets output channels of its own, ordered [group, phases..., output], with just those taps:
///
///     lowered.interleave(conv(x, lowered.weights, lowered.bias, lowered.options))
struct PhasedConv {
  PhasedConv(const Value& x, const Value& transposed_weights, const Value& transposed_bias,
             const ConvTransposeOptions& transposed_options);

  /// Moves the phases from the channels into the picture, and crops it. Keeps the type and the quantization.
  Value interleave(const Value& phases) const;

  Value weights;  ///< with their quantization, if any
  Value bias;     ///< absent if the original is
  ConvOptions options;

 private:
  Shape stride_;
  Shape crop_begin_;
  Shape size_;
};

}  // namespace fusecl
