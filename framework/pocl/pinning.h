// Keeping a CPU driver's worker threads on separate cores.
#pragma once

#include "framework/opencl.h"

namespace fusecl::pocl {

/// Linux often wakes PoCL's workers on one core, so that a kernel of a few milliseconds runs at one core's rate. This
/// pins each worker, and no other thread, to its own processor among those that the process may use.
///
/// It acts once in a process, and not at all if `FUSECL_PIN_THREADS` is 0.
void pin_driver_threads(const cl::Context& context, const cl::Device& device);

}  // namespace fusecl::pocl
