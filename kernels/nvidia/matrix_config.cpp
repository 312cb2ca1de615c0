#include "kernels/nvidia/matrix_config.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/target.h"
#include "utils/math.h"

namespace fusecl::kernels::nvidia {
namespace {

/// How the teams of a work-group, four warps each, lie over its block.
struct Teams {
  int down = 1;
  int across = 1;
  /// The bands of 64 rows that each takes.
  int bands = 1;
};

/// Whether each element of the operands takes 32 bits.
bool has_words(const GemmProblem& problem) {
  return problem.matrix_format == MatrixFormat::tf32 || problem.matrix_format == MatrixFormat::f32;
}

/// The widest vector that divides a row of the result, up to 16 bytes of it.
int vector_width(const GemmProblem& problem) {
  return !has_words(problem) && problem.n % 8 == 0 ? 8 : problem.n % 4 == 0 ? 4 : 2;
}

int64_t sums_in_registers(const GemmProblem& problem, const GemmConfig& config) {
  return config.tile_m * config.tile_n() * planes_of(problem.matrix_format);
}

/// The work-groups that a compute unit holds at once.
int64_t resident_groups(const Target& target, const GemmProblem& problem, const GemmConfig& config) {
  const int64_t staged = problem.has_plain_lhs ? 0 : 64 * config.block_m / config.group_size;
  const int64_t by_registers = 65536 / ((sums_in_registers(problem, config) + staged + 56) * config.group_size);
  const int64_t by_memory = target.device.matrix_memory_bytes / static_cast<int64_t>(ring_bytes(problem, config));
  return std::max<int64_t>(std::min(by_registers, by_memory), 1);
}

/// A compute unit does the work of its groups in turn, but those that it holds at once wait together. The constants are
/// cycles, fitted to the layers of ResNet-50, MobileNetV2 and MiniLM on an H200.
double expected_cycles(const Target& target, const GemmProblem& problem, const GemmConfig& config) {
  constexpr double kCopyLine = 1.5;
  constexpr double kStageLine = 9;  // A left line that is not copied.
  constexpr double kRoundLine = 1.4;
  constexpr double kGroupLatency = 1200;
  constexpr double kChunkLatency = 190;
  constexpr double kCopyLatency = 350;
  constexpr double kSumLatency = 18;
  constexpr double kFurtherStep = 6000;

  const double planes = planes_of(problem.matrix_format);
  const auto rows = static_cast<double>(config.block_m);
  const auto columns = static_cast<double>(config.block_n);
  const double chunks = static_cast<double>(chunks_of(problem, config)) / config.parts;
  const double sums_per_cycle = target.device.matrix_units == MatrixUnits::wgmma ? 48 : 16;
  const double lhs_line =
      kCopyLine + (problem.has_plain_lhs ? 0 : kStageLine) + (has_words(problem) ? planes * kRoundLine : 0);
  const double chunk =
      rows * columns * (2 * planes - 1) / sums_per_cycle + rows * lhs_line + planes * columns * kCopyLine;
  const double filled = std::min(static_cast<double>(config.pieces(problem)) / 8, 1.0);
  const double working = chunks * chunk * filled + rows * columns * kCyclesToStoreWord * (has_words(problem) ? 1 : 0.5);

  const double copy_latency = chunks > config.stages ? kCopyLatency / (config.stages - 1) : 0;
  const double waiting =
      kGroupLatency + chunks * (kChunkLatency + copy_latency) + rows * columns / config.group_size * kSumLatency;

  const int64_t turns = ceil_div(config.blocks(problem), target.device.compute_units);
  const int64_t rounds = ceil_div(turns, resident_groups(target, problem, config));
  // The other loops pack integers too.
  const bool adds_packing = !problem.has_constant_rhs && !problem.is_integer;
  const int further_steps = static_cast<int>(config.parts > 1) + static_cast<int>(adds_packing);
  return static_cast<double>(turns) * working + static_cast<double>(rounds) * waiting + further_steps * kFurtherStep;
}

}  // namespace

int planes_of(MatrixFormat format) {
  return format == MatrixFormat::f32 ? 2 : 1;
}

int64_t chunks_of(const GemmProblem& problem, const GemmConfig& config) {
  return round_up(ceil_div(config.pieces(problem), config.chunk_pieces), config.parts);
}

size_t ring_bytes(const GemmProblem& problem, const GemmConfig& config) {
  // With 8 lines to spare, for aligning the start.
  return (config.stages * (config.block_m + planes_of(problem.matrix_format) * config.block_n) + 8) * kLineBytes;
}

bool has_lhs_in_registers(const Target& target, const GemmProblem& problem) {
  return target.device.matrix_units != MatrixUnits::wgmma || problem.needs_row_sums || has_words(problem);
}

bool overlaps_products(const Target& target, const GemmProblem& problem, const GemmConfig& config) {
  // It takes one stage away from the copies.
  const bool has_room = config.stages >= std::min<int64_t>(4, chunks_of(problem, config) / config.parts);
  return has_room && problem.has_plain_lhs && !has_lhs_in_registers(target, problem);
}

void offer_matrix_configs(const Target& target, const GemmProblem& problem, std::multimap<double, GemmConfig>& offers) {
  constexpr std::array<Teams, 5> kTeams{{{1, 1, 1}, {2, 1, 1}, {1, 1, 2}, {1, 2, 1}, {2, 1, 2}}};
  constexpr int64_t kMostSums = 128;
  GemmConfig config{.loop = GemmLoop::matrix,
                    .width = vector_width(problem),
                    .piece_words = problem.matrix_format == MatrixFormat::f16 ? 8 : 4,
                    .chunk_pieces = 8};
  const int64_t all_chunks = chunks_of(problem, config);
  const auto offer_depths = [&] {
    const int64_t blocks = ceil_div(problem.m, config.block_m) * ceil_div(problem.n, config.block_n);
    for (const int parts : {1, 2, 3, 4, 6, 8, 12, 16}) {
      const bool can_share = problem.batches == 1 && !problem.is_integer && 2 * parts <= all_chunks &&
                             blocks * parts <= 2 * int64_t{target.device.compute_units};
      if (parts > 1 && !can_share) break;
      config.parts = parts;
      const int64_t chunks = ceil_div(all_chunks, parts);
      for (const int stages : {2, 3, 4, 6, 8}) {
        config.stages = static_cast<int>(std::min<int64_t>(stages, chunks));
        if (std::cmp_greater(ring_bytes(problem, config), target.device.matrix_memory_bytes)) break;
        offers.emplace(expected_cycles(target, problem, config), config);
        if (stages >= chunks) break;
      }
    }
  };
  for (const auto& [down, across, bands] : kTeams) {
    for (const int band_n : {32, 64, 96, 128, 160, 192, 256}) {
      config.tile_m = 2 * bands;
      config.vectors = band_n / (4 * config.width);
      config.block_m = int64_t{64} * down * bands;
      config.block_n = int64_t{band_n} * across;
      config.group_size = 128 * down * across;
      const bool is_too_large = sums_in_registers(problem, config) > kMostSums ||
                                (config.block_m > 64 && config.block_m >= 2 * problem.m) ||
                                (band_n > 32 && config.block_n >= problem.n + 64);
      if (!is_too_large) offer_depths();
    }
  }
}

}  // namespace fusecl::kernels::nvidia
