// Orders steps, and groups them into launches.
#pragma once

#include <vector>

#include "framework/bands.h"
#include "kernels/lowering.h"

namespace fusecl {

/// The steps [first, end) in one call to the driver.
struct Launch {
  size_t first = 0;
  size_t end = 0;
  int64_t groups = 1;
  int group_size = 1;
  /// On a CPU, if each work-group goes through all the steps on its own. Each takes as many bands.
  Bands bands{};
  /// Where the program's calls for those bands start.
  size_t first_band_call = 0;

  /// The calls of the program that it runs. Without bands, each step is one.
  std::pair<size_t, size_t> calls() const {
    if (bands.empty()) return {first, end};
    return {first_band_call, first_band_call + bands.size() * (end - first)};
  }
};

/// The bytes that a step must read and write.
double traffic_bytes(const ir::Layout& layout, const kernels::Step& step);

/// A launch of the steps [first, end), which must be a chain if there are several.
Launch launch_of(const kernels::Target& target, const std::vector<kernels::Step>& steps, size_t first, size_t end);

/// Moves the constant steps to the front, and returns the launches of the others. `may_chain` allows work-groups to
/// wait for each other, on the devices where that is known to hold.
std::vector<Launch> schedule(const kernels::Target& target, const ir::Layout& layout, std::vector<kernels::Step>& steps,
                             bool may_chain);

}  // namespace fusecl
