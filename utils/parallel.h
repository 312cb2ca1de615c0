// Sharing a loop out among the host's cores.
#pragma once

#include <algorithm>
#include <cstdint>
#include <future>
#include <thread>
#include <vector>

namespace fusecl {

/// Calls `work(first, end)` on parts of [0, count), side by side if about `operations` in all make that worthwhile.
template <class Work>
void in_parallel(int64_t count, double operations, const Work& work) {
  constexpr double kOperationsForThread = 1e7;
  const double cores = std::max(std::thread::hardware_concurrency(), 1U);
  const auto parts = static_cast<int64_t>(std::clamp(operations / kOperationsForThread, 1.0, cores));
  std::vector<std::future<void>> others;
  for (int64_t part = 1; part < parts; ++part) {
    others.push_back(std::async(std::launch::async, work, count * part / parts, count * (part + 1) / parts));
  }
  work(0, count / parts);
  for (std::future<void>& other : others) other.get();
}

}  // namespace fusecl
