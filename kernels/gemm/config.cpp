#include "kernels/gemm/config.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "kernels/nvidia/instructions.h"
#include "kernels/nvidia/matrix_config.h"
#include "kernels/target.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

constexpr size_t kVectorBytes = 16;

int64_t words_of(const GemmProblem& problem) {
  return problem.runs * ceil_div(problem.run_length, problem.elements_in_word());
}

int narrowest_width(int64_t count, int widest) {
  return static_cast<int>(std::clamp<uint64_t>(std::bit_ceil(static_cast<uint64_t>(count)), 4, widest));
}

int sums_in_row_of(const GemmProblem& problem, const GemmConfig& config) {
  return config.vectors + static_cast<int>(problem.needs_row_sums && !sums_rows_apart(problem, config));
}

/// `config` with blocks that suit its tile.
GemmConfig with_cpu_blocks(const Target& target, const GemmProblem& problem, GemmConfig config) {
  constexpr int64_t kChunkWords = 512;  // A tile's rows fill about half of a first-level cache.

  // Chunks of whole runs, or of several pieces of one, are quicker to stage.
  const int64_t pieces = config.pieces(problem);
  const int64_t per_run = pieces / problem.runs;
  const int64_t most_pieces = kChunkWords / config.piece_words;
  config.chunk_pieces = even_part(pieces, most_pieces, per_run <= most_pieces ? per_run : std::gcd(per_run, 8));
  config.block_m = config.tile_m;
  config.block_n = config.tile_n();
  config = with_largest_blocks(problem, config);

  const int64_t wanted = target.cpu_tiles(problem.flops() / 2 / config.width / problem.elements_in_word());
  const auto blocks = [&] {
    return problem.batches * ceil_div(problem.m, config.block_m) * ceil_div(problem.n, config.block_n);
  };
  // Splitting the rows reads the right operand again, and splitting the columns the left one.
  while (blocks() < wanted) {
    const bool can_split_m = config.block_m > config.tile_m;
    const bool can_split_n = config.block_n > config.tile_n();
    if (can_split_n && (!can_split_m || config.block_n > config.block_m)) {
      config.block_n = even_part(problem.n, config.block_n - config.tile_n(), config.tile_n());
    } else if (can_split_m &&
               (config.block_m > 4 * int64_t{config.tile_m} || blocks() < 2 * int64_t{target.device.compute_units})) {
      config.block_m = even_part(problem.m, config.block_m - config.tile_m, config.tile_m);
    } else {
      break;
    }
  }
  return config;
}

void offer_cpu_configs(const Target& target, const GemmProblem& problem, Offers& offers) {
  GemmConfig config;
  config.width = narrowest_width(problem.n, target.vector_width());
  config.piece_words = problem.is_integer ? 4 : narrowest_width(problem.run_length, target.vector_width());
  // Without a dot-product instruction, both sides are held as two halves.
  const int copies = problem.is_integer && target.device.integer_dot != IntegerDot::x86_vnni ? 2 : 1;
  for (config.vectors = 1; config.vectors <= 8; ++config.vectors) {
    const int sums_in_row = sums_in_row_of(problem, config);
    // With no register to spare, the compiler spills a sum of integers in each round.
    const int free_registers =
        target.device.vector_registers - copies * (config.vectors + 1) - (problem.is_integer ? 3 - copies : 0);
    const auto tallest = std::min<int64_t>({free_registers / sums_in_row, 12, problem.m});
    for (config.tile_m = std::max(static_cast<int>(tallest) / 2, 1); config.tile_m <= tallest; ++config.tile_m) {
      offers.emplace(cpu_cycles(problem, config), with_cpu_blocks(target, problem, config));
    }
  }
}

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

bool fits(const Target& target, const GemmProblem& problem, const GemmConfig& config) {
  return config.group_size <= target.device.max_group_size &&
         static_cast<int64_t>(config.scratch_bytes(problem)) <= target.device.local_memory_bytes;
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

double GemmProblem::flops() const {
  return 2 * static_cast<double>(batches * m) * static_cast<double>(n) * static_cast<double>(runs * run_length);
}

std::string_view to_string(GemmLoop loop) {
  constexpr std::array kNames{"gemm_register", "gemm_local", "gemm_skinny", "gemm_matrix"};
  return kNames.at(static_cast<size_t>(loop));
}

int64_t GemmConfig::blocks(const GemmProblem& problem) const {
  return problem.batches * parts * ceil_div(problem.m, block_m) * ceil_div(problem.n, block_n);
}

int64_t GemmConfig::pieces(const GemmProblem& problem) const {
  return problem.runs * ceil_div(problem.run_length, int64_t{piece_words} * problem.elements_in_word());
}

size_t GemmConfig::scratch_bytes(const GemmProblem& problem) const {
  if (loop == GemmLoop::matrix) return nvidia::ring_bytes(problem, *this);
  if (loop == GemmLoop::local) return 2 * chunk_pieces * 4 * (block_m / 4 + 1 + block_n / 4) * kVectorBytes;
  if (loop == GemmLoop::registers || group_size == block_n / tile_n()) return 0;
  return sizeof(float) * width * tile_m * (vectors + static_cast<int>(problem.needs_row_sums)) * group_size;
}

int64_t even_part(int64_t total, int64_t limit, int64_t unit) {
  const int64_t units = ceil_div(total, unit);
  return ceil_div(units, ceil_div(units, std::max<int64_t>(limit / unit, 1))) * unit;
}

GemmConfig with_largest_blocks(const GemmProblem& problem, GemmConfig config) {
  constexpr int64_t kRhsBlockWords = 64 << 10;  // 256 KB, half of a small second-level cache.
  constexpr int64_t kBlockRows = 256;           // Enough to pay for fetching that block.
  const int64_t columns = std::min<int64_t>(kRhsBlockWords / (config.chunk_pieces * config.piece_words), 512);
  config.block_n = std::max(config.block_n, even_part(problem.n, columns, config.tile_n()));
  config.block_m = std::max(config.block_m, even_part(problem.m, kBlockRows, config.tile_m));
  return config;
}

bool sums_rows_apart(const GemmProblem& problem, const GemmConfig& config) {
  return problem.needs_row_sums && config.group_size == 1 && problem.n >= 2 * config.tile_n();
}

// The core starts two multiply-adds and two loads in each cycle, and needs four before it can add to the same sum
// again.
double cpu_cycles(const GemmProblem& problem, const GemmConfig& config) {
  const double sums = config.tile_m * sums_in_row_of(problem, config);
  // The right operand streams from the second-level cache, at about a vector for every two cycles.
  const double step = std::max({sums / 2, (config.tile_m + config.vectors) / 2.0, 2.0 * config.vectors, 4.0}) +
                      0.1 * (config.tile_m + 2 * config.vectors);
  const int64_t tiles = problem.batches * ceil_div(problem.m, config.tile_m) * ceil_div(problem.n, config.tile_n());
  return static_cast<double>(tiles) * (static_cast<double>(words_of(problem)) * step + 1.5 * sums + 20);
}

Offers gemm_offers(const Target& target, const GemmProblem& problem) {
  Offers offers;
  if (target.is_cpu()) {
    offer_cpu_configs(target, problem, offers);
  } else {
    if (target.kernel_class != KernelClass::mobile) {
      offer_local_configs(target, problem, offers);
      offer_skinny_configs(target, problem, offers);
    }
    if (problem.matrix_format != MatrixFormat::none) nvidia::offer_matrix_configs(target, problem, offers);
    // The register loop needs nothing of a device, so it also stands in where no other fits.
    offer_mobile_configs(target, problem, offers.empty() ? 0 : offers.rbegin()->first, offers);
  }
  return offers;
}

std::vector<GemmConfig> gemm_candidates(const Target& target, const GemmProblem& problem) {
  std::vector<GemmConfig> configs;
  for (const auto& [cost, config] : gemm_offers(target, problem)) configs.push_back(config);
  return configs;
}

GemmConfig choose_gemm_config(const Target& target, const GemmProblem& problem) {
  const std::optional<GemmConfig> tuned = target.tuned_gemm ? target.tuned_gemm(problem) : std::nullopt;
  return tuned ? *tuned : gemm_candidates(target, problem).front();
}

}  // namespace fusecl::kernels
