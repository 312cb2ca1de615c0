// Products of very few columns on a CPU: see gemm_narrow.cl.
#pragma once

#include "kernels/gemm/product.h"

namespace fusecl::kernels {

bool suits_narrow_loop(const Lowering& lowering, const Product& product);

/// Packs the weights, and defines what gemm_narrow.cl lists. Returns the cycles that the loop takes.
double define_narrow_loop(Lowering& lowering, KernelBuilder& builder, const Product& product, const GemmConfig& config);

}  // namespace fusecl::kernels
