// The portable loops' sizes on a GPU.
#include <algorithm>
#include <array>
#include <bit>

#include "kernels/gemm/legality.h"
#include "kernels/gemm/offers.h"
#include "kernels/nvidia/instructions.h"
#include "kernels/nvidia/matrix_config.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

/// A tile's cost is its loads for each multiply-add, and its idle lanes. Past 32 sums, registers run short.
void offer_mobile_configs(const Target& target, const GemmProblem& problem, double least_cost, Offers& offers) {
  GemmConfig config;
  for (const int tile_m : {1, 2, 4, 8}) {
    for (const int vectors : {1, 2, 4}) {
      for (const int group_size : {target.group_size(), std::max(target.group_size() / 2, 1)}) {
        config.block_m = config.tile_m = tile_m;
        config.vectors = vectors;
        config.block_n = config.tile_n();
        config.group_size = group_size;
        const int64_t sums = tile_m * config.tile_n();
        if (tile_m > problem.m || sums > 64) continue;
        const int64_t tiles = ceil_div(problem.m, tile_m) * ceil_div(problem.n, config.tile_n());
        const int64_t cost = tiles * (sums + 4 * (tile_m + config.tile_n())) * (sums > 32 ? 2 : 1);
        offers.emplace(least_cost + static_cast<double>(cost), config);
      }
    }
  }
}

// The desktop cost model counts cycles of a compute unit that does 128 multiply-adds in each, holds some 1,024
// work-items of a small kernel, and waits this long for global memory.
constexpr double kMemoryLatency = 700;

double desktop_cost(const Target& target, const GemmProblem& problem, const GemmConfig& config, double trips,
                    double cycles_per_trip) {
  const int64_t turns = ceil_div(config.blocks(problem), target.device.compute_units);
  const int64_t sums = config.tile_m * config.tile_n();
  const int64_t resident = std::max<int64_t>(65536 / ((sums + 96) * config.group_size), 1);
  const double waiting = static_cast<double>(ceil_div(turns, resident)) * (trips + 2) * kMemoryLatency;
  const double storing = static_cast<double>(config.block_m * config.block_n) * (problem.stores_locally ? 0.08 : 0.46);
  const double working = static_cast<double>(turns) * ((trips + 1) * cycles_per_trip + storing);
  return std::max(waiting, working) + 0.25 * std::min(waiting, working);
}

void offer_local_configs(const Target& target, const GemmProblem& problem, Offers& offers) {
  struct Tiling {
    int block_m, block_n, tile_m, vectors, chunk_pieces;
    double efficiency;  // The share of the peak rate that it reached on a large product, on an H100.
  };
  constexpr std::array<Tiling, 10> kTilings{{{128, 128, 16, 2, 2, 0.71},
                                             {64, 128, 8, 2, 4, 0.70},
                                             {128, 64, 8, 2, 4, 0.68},
                                             {64, 64, 8, 1, 4, 0.61},
                                             {64, 64, 4, 1, 2, 0.47},
                                             {128, 32, 4, 1, 4, 0.43},
                                             {64, 32, 4, 1, 8, 0.41},
                                             {32, 32, 4, 1, 8, 0.39},
                                             {32, 32, 4, 1, 2, 0.39},
                                             {64, 16, 4, 1, 4, 0.36}}};
  for (const auto& [block_m, block_n, tile_m, vectors, chunk_pieces, efficiency] : kTilings) {
    const GemmConfig config{GemmLoop::local,
                            4,
                            tile_m,
                            vectors,
                            block_m,
                            block_n,
                            4,
                            chunk_pieces,
                            block_m / tile_m * (block_n / (4 * vectors))};
    if (!fits(target, problem, config)) continue;
    const auto trips = static_cast<double>(ceil_div(config.pieces(problem), chunk_pieces));
    offers.emplace(
        desktop_cost(target, problem, config, trips, block_m * block_n * chunk_pieces * 4 / 128.0 / efficiency),
        config);
  }
}

void offer_skinny_configs(const Target& target, const GemmProblem& problem, Offers& offers) {
  GemmConfig config{.loop = GemmLoop::skinny};
  const int64_t pieces = config.pieces(problem);
  for (const int tile_m : {1, 2, 4, 8}) {
    for (const int items_n : {2, 8, 32}) {
      for (int split = 1; split * items_n <= 256 && split < 2 * pieces; split *= 2) {
        config.block_m = config.tile_m = tile_m;
        config.block_n = int64_t{4} * items_n;
        config.group_size = split * items_n;
        // In a chain only whole warps can share a barrier.
        const bool breaks_chain =
            target.kernel_class == KernelClass::matrix && split > 1 && config.group_size < nvidia::kWarp;
        if (breaks_chain || !fits(target, problem, config)) continue;
        // Each piece takes `tile_m` + 4 vector loads, of which a unit serves about two in a cycle, and 32 work-items
        // run in lockstep.
        const double cycles = std::max(config.group_size, 32) * (tile_m + 4) / (items_n == 2 ? 1.5 : 2.0);
        const double trips =
            static_cast<double>(ceil_div(pieces, split)) + 0.1 * std::countr_zero(static_cast<unsigned>(split));
        offers.emplace(desktop_cost(target, problem, config, trips, cycles), config);
      }
    }
  }
}

}  // namespace

void offer_gpu_configs(const Target& target, const GemmProblem& problem, Offers& offers) {
  if (target.kernel_class != KernelClass::mobile) {
    offer_local_configs(target, problem, offers);
    offer_skinny_configs(target, problem, offers);
  }
  if (problem.matrix_format != MatrixFormat::none) nvidia::offer_matrix_configs(target, problem, offers);
  // The register loop needs nothing of a device, so it also stands in where no other fits.
  offer_mobile_configs(target, problem, offers.empty() ? 0 : offers.rbegin()->first, offers);
}

}  // namespace fusecl::kernels
