// Weights and 8-bit operands as the loops multiply them.
#pragma once

#include "kernels/kernel.h"

namespace fusecl::kernels {

/// An expression for a vector of `weights` less their zero point, in the register type of `sum_type`.
std::string read_weights(KernelBuilder& builder, const ir::Access& weights, const Coordinates& at, int width,
                         DataType sum_type, int32_t zero_point);

/// Dot-product instructions take unsigned left and signed right bytes. These move a `type` into each range.
inline int shift_to_unsigned(DataType type) {
  return type == DataType::i8 ? 128 : 0;
}
inline int shift_to_signed(DataType type) {
  return type == DataType::u8 ? -128 : 0;
}

/// The bits to flip in a word of four bytes, to add such a `shift` to each.
inline std::string sign_bits(int shift) {
  return shift != 0 ? "0x80808080" : "0";
}

}  // namespace fusecl::kernels
