#include "framework/cpu_launches.h"

#include <algorithm>

#include "utils/math.h"

namespace fusecl {
namespace {

// The model counts the cycles of one core.
constexpr double kLaunchCycles = 8e3;
/// PoCL wakes all its threads for every launch, one after another, before the thread that starts it gets to work.
constexpr double kThreadCycles = 9e3;
/// Those that find work take turns at its locks.
constexpr double kGroupCycles = 1e3;
constexpr double kCallCycles = 300;
/// The rate at which a core gets what is not in its own caches, where it also has work to do.
constexpr double kFarBytesPerCycle = 16;
/// The same for weights, which the loops prefetch.
constexpr double kWeightBytesPerCycle = 32;

constexpr size_t kMostStepsInBands = 48;
constexpr int64_t kMostBandsForEachCore = 64;

/// A way to run the steps before some end: the best way up to `launch.first`, and then `launch`.
struct Offer {
  double cycles = 0;
  Launch launch;
  int64_t bands = 0;
};

class Planner {
 public:
  Planner(const kernels::Target& target, const ir::Layout& layout, const std::vector<kernels::Step>& steps,
          size_t first)
      : flow_(layout, steps),
        first_(first),
        cores_(target.device.compute_units),
        most_bands_(target.has_cpu_memory() ? cores_ * kMostBandsForEachCore : 0),
        wake_cycles_(target.wake_cycles),
        cache_bytes_(static_cast<double>(target.cache_bytes())),
        best_(steps.size() + 1),
        weight_bytes_(steps.size()),
        other_bytes_(steps.size()) {
    for (size_t index = first; index < steps.size(); ++index) {
      for (const kernels::Operand& operand : steps[index].kernel.operands) {
        const ir::Storage& storage = layout.storages[operand.storage];
        if (storage.is_constant()) weight_bytes_[index] += static_cast<double>(storage.byte_size());
      }
      // A gather reads only some of its table.
      const double traffic = traffic_bytes(layout, steps[index]);
      weight_bytes_[index] = std::min(weight_bytes_[index], traffic);
      other_bytes_[index] = traffic - weight_bytes_[index];
    }
  }

  std::vector<Launch> run() {
    Offer alone;  // The best way whose last launch has one work-group.
    for (size_t end = first_ + 1; end < best_.size(); ++end) {
      const size_t last = end - 1;
      if (last == first_ || best_[last].cycles + launch_cycles(1) < alone.cycles)
        alone = {best_[last].cycles + launch_cycles(1), {.first = last}};
      alone.cycles += step_cycles(last, 1);
      alone.launch.end = end;

      const int64_t tiles = flow_.step(last).kernel.tiles;
      std::vector<Offer> offers{alone,
                                {best_[last].cycles + launch_cycles(tiles) + step_cycles(last, std::min(tiles, cores_)),
                                 {.first = last, .end = end, .groups = tiles}}};
      // Fewer bands than cores repeat less of a halo, so they can go through more steps.
      for (int64_t bands = 2; bands < std::min(cores_, most_bands_); bands *= 2) offer_bands(end, bands, offers);
      for (int64_t bands = std::max<int64_t>(cores_, 2); bands <= most_bands_; bands *= 2) {
        // More bands gain nothing once all that they pass on fits the cache.
        if (offer_bands(end, bands, offers)) break;
      }
      best_[end] = first_that_works(std::move(offers));
    }
    std::vector<Launch> launches;
    for (size_t end = best_.size() - 1; end > first_; end = launches.back().first) {
      launches.push_back(std::move(best_[end].launch));
    }
    std::ranges::reverse(launches);
    return launches;
  }

 private:
  double launch_cycles(int64_t groups) const {
    const auto beyond_two = [](int64_t count) { return static_cast<double>(std::max<int64_t>(count - 2, 0)); };
    const int64_t working = std::min(groups, cores_);
    return (working > 1 ? wake_cycles_ : kLaunchCycles) + beyond_two(cores_) * kThreadCycles +
           beyond_two(working) * kGroupCycles;
  }

  /// What of `bytes` between launches, all used by one core in one step, comes from beyond its caches.
  double far_part(double bytes) const { return bytes > cache_bytes_ ? bytes : 0.25 * bytes; }

  double step_cycles(size_t index, int64_t cores) const {
    const double share = 1 / static_cast<double>(cores);
    return flow_.step(index).kernel.cycles * share + weight_bytes_[index] * share / kWeightBytesPerCycle +
           far_part(other_bytes_[index] * share) / kFarBytesPerCycle;
  }

  /// Adds an offer for each run of steps before `end` that `bands` bands can go through, judged by one in the middle.
  /// Returns whether the cache holds every step of that band.
  bool offer_bands(size_t end, int64_t bands, std::vector<Offer>& offers) const {
    BandWalk walk(flow_, end, bands / 2, bands);
    const int64_t groups = std::min(bands, cores_);
    double cycles = 0;
    double weights = 0;
    double largest_step = 0;
    double read_bytes = 0;
    double repeats = 0;
    for (size_t index = end; index-- > first_ && end - index <= kMostStepsInBands;) {
      const std::optional<kernels::Range> band = walk.step_back();
      if (!band) break;
      const kernels::Kernel& kernel = flow_.step(index).kernel;
      const auto share_of = [&](int64_t rows) {
        return static_cast<double>(rows) / static_cast<double>(kernel.rows.count());
      };
      const double share = share_of(band->size());
      // With a halo like that, one core would be quicker.
      if (share > 0.9) break;
      if (index + 1 == end) repeats = 1 / share / static_cast<double>(groups);
      const double bytes = other_bytes_[index] * share;
      const double result_bytes = static_cast<double>(flow_.storage(flow_.result(index)).byte_size()) * share;
      const double far_bytes = bytes > cache_bytes_ ? bytes : flow_.is_private(index, end) ? 0 : result_bytes;
      cycles += kernel.cycles * share_of(round_up(band->size(), kernel.rows.tile)) + kCallCycles +
                far_bytes / kFarBytesPerCycle;
      weights += weight_bytes_[index];
      largest_step = std::max(largest_step, bytes);
      read_bytes += bytes - result_bytes;
      if (index + 1 == end) continue;

      double input_bytes = 0;
      for (const auto& [id, elements] : walk.needs())
        input_bytes += static_cast<double>(elements.size() * size_of(flow_.storage(id).data_type));
      // A transposing step touches only a little of the range that it needs.
      input_bytes = std::min(input_bytes, read_bytes);
      const double weight_reads = weights + largest_step > cache_bytes_ ? repeats : 1;
      offers.push_back({best_[index].cycles + launch_cycles(groups) + repeats * cycles +
                            far_part(repeats * input_bytes) / kFarBytesPerCycle +
                            weight_reads * weights / kWeightBytesPerCycle,
                        {.first = index, .end = end, .groups = groups},
                        bands});
    }
    return largest_step <= cache_bytes_;
  }

  Offer first_that_works(std::vector<Offer> offers) const {
    std::ranges::stable_sort(offers, {}, &Offer::cycles);
    return *std::ranges::find_if(offers, [&](Offer& offer) {
      if (offer.bands == 0) return true;
      offer.launch.bands = cut_into_bands(flow_, offer.launch.first, offer.launch.end, offer.bands).value_or(Bands());
      return !offer.launch.bands.empty();
    });
  }

  Flow flow_;
  size_t first_;
  int64_t cores_;
  int64_t most_bands_;
  double wake_cycles_;
  double cache_bytes_;
  /// For each end, the best way to run the steps before it.
  std::vector<Offer> best_;
  std::vector<double> weight_bytes_;
  std::vector<double> other_bytes_;
};

}  // namespace

std::vector<Launch> cpu_launches(const kernels::Target& target, const ir::Layout& layout,
                                 const std::vector<kernels::Step>& steps, size_t first) {
  return Planner(target, layout, steps, first).run();
}

}  // namespace fusecl
