// The generator for matrix products and convolutions: a left loader, a right loader, a loop and the epilogue.
#pragma once

#include "kernels/gemm/product.h"

namespace fusecl::kernels {

/// Steps that pack the right operand go to `lowering` first.
Kernel generate_gemm(Lowering& lowering, const Job& job);

/// Where a product's `store_result` writes.
enum class GemmSink : uint8_t {
  result,
  /// Over the loop's own local memory. The loop then sees one block of rows, and `PRODUCT_ROW` says which they are.
  scratch,
};

/// Adds the loaders and `run_tile`, behind `epilogue` and `store_result`.
void add_gemm_loop(Lowering& lowering, KernelBuilder& builder, const Job& job, const Product& product,
                   const GemmConfig& config, GemmSink sink);

}  // namespace fusecl::kernels
