// The right operand of a GEMM: whether and how it is packed, and its loader.
#pragma once

#include "kernels/gemm/product.h"
#include "kernels/lowering.h"

namespace fusecl::kernels {

/// The columns that work-items cover at a time, and so those of one packed panel.
int64_t panel_width(const GemmConfig& config);
/// How many elements apart the runs of the right operand start.
int64_t run_pitch(const Target& target, const GemmProblem& problem, const GemmConfig& config);

/// Adds `read_rhs` (see gemm_tile.cl) to `builder`, and any step that packs the operand to `lowering`.
void add_rhs_loader(Lowering& lowering, KernelBuilder& builder, const Product& product, const GemmConfig& config);

}  // namespace fusecl::kernels
