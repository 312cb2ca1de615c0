// An 8-bit right operand that is already reshaped into the words that dot products take.
#pragma once

#include "kernels/gemm/product.h"

namespace fusecl::kernels {

/// The right operand as i32 [own batch..., words, n], if the loop can read it where it lies.
std::optional<ir::Access> words_in_place(const Lowering& lowering, const Product& product, const GemmConfig& config);

/// Adds `read_rhs` for `words`, which `at` runs through, and if the left zero point calls for it, `read_column_sums`.
void add_word_readers(Lowering& lowering, KernelBuilder& builder, const Product& product, const ir::Access& words,
                      const Coordinates& at, int width);

}  // namespace fusecl::kernels
