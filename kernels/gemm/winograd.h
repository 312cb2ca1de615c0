// Convolutions of 3 x 3 on a CPU with fewer multiplications: see gemm_winograd.cl.
#pragma once

#include "kernels/gemm/product.h"

namespace fusecl::kernels {

/// Makes `product` one of patches, if it is a convolution for which that is quicker.
void use_winograd_if_quicker(const Job& job, const Lowering& lowering, Product& product);

/// `config` with blocks that suit its tile.
GemmConfig with_winograd_blocks(const Target& target, const GemmProblem& problem, GemmConfig config);

/// Adds a step that turns `weights` [1, 9, channels, n] into [1, 16, channels, n], stored through the view `target`
/// into a new storage of `size` floats.
ir::Access add_winograd_weights(Lowering& lowering, const ir::Access& weights, const ir::View& target, int64_t size);

/// Defines the window through which lhs_window.cl loads a patch.
void define_winograd_patches(KernelBuilder& builder, const Job& job);

/// Defines the macros that gemm_winograd.cl adds to the register loop's, and describes its work.
void define_winograd_loop(KernelBuilder& builder, const Job& job, const GemmProblem& problem, const GemmConfig& config);

}  // namespace fusecl::kernels
