// Timing each kernel of a session.
#pragma once

#include <fusecl/session.h>

#include "frontends/cli/timing.h"

namespace fusecl::cli {

/// Each kernel's median time in milliseconds, on the inputs that the last run left.
inline std::vector<double> profile_kernels(Session& session) {
  constexpr Duration kProfiling{.runs = 5, .ms = 100};
  std::vector<std::vector<double>> samples(session.inspection().kernels.size());
  repeat(kProfiling, [&] {
    const std::vector<KernelTime> times = session.profile();
    for (size_t index = 0; index < samples.size(); ++index) samples[index].push_back(times.at(index).duration_ms);
  });
  std::vector<double> medians(samples.size());
  std::ranges::transform(samples, medians.begin(), [](const auto& times) { return percentile(times, 50); });
  return medians;
}

}  // namespace fusecl::cli
