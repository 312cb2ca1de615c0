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
};

/// The bytes that a step must read and write.
double traffic_bytes(const ir::Layout& layout, const kernels::Step& step);

/// Moves the constant steps to the front, and returns the launches of the others.
std::vector<Launch> schedule(const kernels::Target& target, const ir::Layout& layout,
                             std::vector<kernels::Step>& steps);

}  // namespace fusecl
