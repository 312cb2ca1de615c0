// An 8-bit right operand that is known only at run time, as the words that dot products take.
#pragma once

#include "kernels/gemm/product.h"

namespace fusecl::kernels {

/// The right operand as i32 [own batch..., words, n], if the loop can read it where it lies.
std::optional<ir::Access> words_in_place(const Lowering& lowering, const Product& product, const GemmConfig& config);

/// Whether the right operand is instead packed by `add_word_packing`: it is row-major, and this is a CPU.
bool packs_words(const Lowering& lowering, const Product& product);
/// Adds a step that packs `source` [own batch..., 1, 4 x words, n] into `size` words, through the view `words`.
ir::Access add_word_packing(Lowering& lowering, const ir::Access& source, const ir::View& words, int64_t size,
                            int width);

/// Adds `read_rhs` for `words` of either kind, which `at` runs through, and if the left zero point calls for it,
/// `read_column_sums`.
void add_word_readers(Lowering& lowering, KernelBuilder& builder, const Product& product, const ir::Access& words,
                      const Coordinates& at, int width);

/// Adds `read_rhs` for a flat product that `packs_words`, which needs no packed copy.
void add_byte_readers(KernelBuilder& builder, const Product& product, const Coordinates& at, int width);

}  // namespace fusecl::kernels
