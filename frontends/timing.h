// Timing an action many times.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "frontends/stopwatch.h"
#include "utils/math.h"

namespace fusecl {

/// Repeat at least `runs` times, and for at least `ms`.
struct Duration {
  int64_t runs = 1;
  double ms = 0;
};

/// The time of each call, in milliseconds.
inline std::vector<double> repeat(Duration duration, const std::function<void()>& action) {
  std::vector<double> times;
  for (const Stopwatch whole; std::ssize(times) < duration.runs || whole.elapsed_ms() < duration.ms;) {
    const Stopwatch one;
    action();
    times.push_back(one.elapsed_ms());
  }
  return times;
}

/// By nearest rank, so it is always a time that was measured.
inline double percentile(std::vector<double> times, int percent) {
  const auto rank = times.begin() + ceil_div(std::ssize(times) * percent, 100) - 1;
  std::ranges::nth_element(times, rank);
  return *rank;
}

}  // namespace fusecl
