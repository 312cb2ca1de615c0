// The cost models, one for each kind of device. Each adds the configurations that it finds worth trying.
#pragma once

#include "kernels/target.h"

namespace fusecl::kernels {

void offer_cpu_configs(const Target& target, const GemmProblem& problem, Offers& offers);
/// For the portable loops and, where the problem has a format for them, the matrix units.
void offer_gpu_configs(const Target& target, const GemmProblem& problem, Offers& offers);

}  // namespace fusecl::kernels
