// What the zero points of 8-bit operands add to a GEMM's sums. See gemm_tile.cl for the terms.
#pragma once

#include "kernels/gemm/product.h"

namespace fusecl::kernels {

/// Defines the zero points, and adds any step that sums the right operand's columns as they lie. Where that is read as
/// words, `add_word_readers` sums those instead.
void add_zero_points(Lowering& lowering, KernelBuilder& builder, const Product& product, const GemmConfig& config);

}  // namespace fusecl::kernels
