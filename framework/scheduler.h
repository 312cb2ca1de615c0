// Orders steps, and groups them into launches.
#pragma once

#include <vector>

#include "kernels/lowering.h"

namespace fusecl {

/// The steps [first, end) in one call to the driver.
struct Launch {
  size_t first = 0;
  size_t end = 0;
  int64_t groups = 1;
  int group_size = 1;
};

/// The bytes that a step must read and write.
double traffic_bytes(const ir::Layout& layout, const kernels::Step& step);

/// A launch of the steps [first, end), which must all be dispatched if there are several.
Launch launch_of(const kernels::Target& target, const std::vector<kernels::Step>& steps, size_t first, size_t end);

/// Moves the constant steps to the front, and returns the launches of the others. `may_chain` allows work-groups to
/// wait for each other, on the devices where that is known to hold.
std::vector<Launch> schedule(const kernels::Target& target, const ir::Layout& layout, std::vector<kernels::Step>& steps,
                             bool may_chain);

}  // namespace fusecl
