// What the GEMM loops demand of a configuration.
#pragma once

#include "kernels/target.h"

namespace fusecl::kernels {

/// Whether the device has the work-items and the local memory for a portable loop's `config`.
bool fits(const Target& target, const GemmProblem& problem, const GemmConfig& config);

/// Whether `config`, whose members may be any numbers, computes `problem` correctly within the device's limits.
bool is_legal(const Target& target, const GemmProblem& problem, const GemmConfig& config);

}  // namespace fusecl::kernels
