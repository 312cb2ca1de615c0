// Dividing the steps of a run into launches on a CPU.
#pragma once

#include "framework/scheduler.h"

namespace fusecl {

/// The launches of the steps from `first` on that a cost model expects to finish soonest. Each is a step whose tiles
/// the cores share, or several steps on one core, or several steps in bands. No work-group waits for another.
std::vector<Launch> cpu_launches(const kernels::Target& target, const ir::Layout& layout,
                                 const std::vector<kernels::Step>& steps, size_t first);

}  // namespace fusecl
