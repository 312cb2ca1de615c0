// A GEMM in two steps, for a result too small to fill the device: work-groups share out the depth and store their sums,
// and a second kernel adds those up.
#pragma once

#include "kernels/gemm/config.h"
#include "kernels/lowering.h"

namespace fusecl::kernels {

/// Adds hooks like those of `add_epilogue` that store the sums as they are, and returns the sums: [parts * m, n].
ir::Access add_part_stores(Lowering& lowering, KernelBuilder& builder, const GemmProblem& problem,
                           const GemmConfig& config);

/// The kernel that adds up `sums` and runs the epilogue of `job`.
Kernel generate_sum_of_parts(KernelBuilder builder, const Job& job, const ir::Access& sums, int parts);

}  // namespace fusecl::kernels
