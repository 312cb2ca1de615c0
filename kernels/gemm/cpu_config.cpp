// The register loop's sizes on a CPU.
#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/gemm/offers.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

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

  // More blocks would share the work more evenly, but each reads its operands anew.
  constexpr int64_t kBlocksForEachCore = 8;
  const int64_t wanted = std::min(target.cpu_tiles(problem.flops() / 2 / config.width / problem.elements_in_word()),
                                  kBlocksForEachCore * target.device.compute_units);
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

}  // namespace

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
  const double sums = (config.tile_m + static_cast<int>(problem.is_flat)) * sums_in_row_of(problem, config);
  // The right operand streams from the second-level cache, at about a vector for every two cycles.
  const double step = std::max({sums / 2, (config.tile_m + config.vectors) / 2.0, 2.0 * config.vectors, 4.0}) +
                      0.1 * (config.tile_m + 2 * config.vectors);
  const int64_t tiles = problem.batches * ceil_div(problem.m, config.tile_m) * ceil_div(problem.n, config.tile_n());
  return static_cast<double>(tiles) * (static_cast<double>(words_of(problem)) * step + 1.5 * sums + 20);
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
    const auto tallest =
        std::min<int64_t>({free_registers / sums_in_row - static_cast<int>(problem.is_flat), 12, problem.m});
    for (config.tile_m = std::max(static_cast<int>(tallest) / 2, 1); config.tile_m <= tallest; ++config.tile_m) {
      offers.emplace(cpu_cycles(problem, config), with_cpu_blocks(target, problem, config));
    }
  }
}

}  // namespace fusecl::kernels
