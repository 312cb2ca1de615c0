// What the GEMM loops demand of a configuration that does not come from the cost model.
#pragma once

#include "kernels/target.h"

namespace fusecl::kernels {

/// Whether `config`, whose members may be any numbers, computes `problem` correctly within the device's limits.
bool is_legal(const Target& target, const GemmProblem& problem, const GemmConfig& config);

}  // namespace fusecl::kernels
