// The generator's part for NVIDIA's matrix units: the format of a product, its packed right operand, and the loop.
#pragma once

#include "kernels/gemm/product.h"
#include "kernels/lowering.h"

namespace fusecl::kernels::nvidia {

/// Fills in what `product.problem` says about the matrix units.
void describe_for_matrix_units(const Lowering& lowering, Product& product);

/// Adds the loop to `builder`, which holds the left loader and gemm_tile.cl, and the step that packs the right operand
/// to `lowering`.
void add_matrix_loop(Lowering& lowering, KernelBuilder& builder, const Product& product, const GemmConfig& config);

}  // namespace fusecl::kernels::nvidia
