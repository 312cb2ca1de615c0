// The left operand of a GEMM: its loader, for a matrix or for the windows of a picture.
#pragma once

#include "kernels/gemm/product.h"

namespace fusecl::kernels {

/// On a CPU, if the left operand is a matrix whose rows are whole words side by side: the words between its rows.
std::optional<int64_t> lhs_row_stride(const Target& target, const Product& product);
/// Adds `lhs_address` (see gemm_register.cl) for such a matrix.
void add_lhs_address(KernelBuilder& builder, const Product& product);

/// Adds lhs_matrix.cl or lhs_window.cl.
void add_lhs_loader(KernelBuilder& builder, const Job& job, const Product& product, const GemmConfig& config);

}  // namespace fusecl::kernels
