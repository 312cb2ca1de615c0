#include "kernels/nvidia/matrix_config.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "kernels/nvidia/chain.h"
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

/// About the registers with which a work-item of the loop spills none.
int64_t registers_of(const GemmProblem& problem, const GemmConfig& config) {
  const int64_t staged = problem.has_plain_lhs() ? 0 : 64 * config.block_m / config.group_size;
  const int64_t fragments = has_words(problem) || problem.needs_row_sums ? 8 * config.tile_m : 0;
  return sums_in_registers(problem, config) + staged + fragments + 48;
}

/// The lines of one chunk of the right operand.
int64_t rhs_lines(const GemmProblem& problem, const GemmConfig& config) {
  return planes_of(problem.matrix_format) * config.block_n;
}

/// The cycles for which one crew's block or band keeps each part of its compute unit busy, and those that it takes
/// alone.
struct Load {
  double matrix_units = 0;
  double lanes = 0;
  double memory = 0;
  double alone = 0;

  /// Crews side by side fill each other's gaps, but never perfectly.
  double cycles_of(int64_t crews) const {
    constexpr double kOverlap = 1.31;
    const auto term = [&](double cycles) { return std::pow(static_cast<double>(crews) * cycles, kOverlap); };
    return std::pow(term(matrix_units) + term(lanes) + term(memory) + std::pow(alone, kOverlap), 1 / kOverlap);
  }

  double cycles_in_rounds(int64_t count, int64_t side_by_side) const {
    const int64_t whole_rounds = (count - 1) / side_by_side;
    return static_cast<double>(whole_rounds) * cycles_of(side_by_side) + cycles_of(count - whole_rounds * side_by_side);
  }
};

// The constants are fitted to 1,800 timings of blocks on an H200. Those of panels were checked on an H100.
constexpr double kCopyLine = 1.07;

Load load_of(const Target& target, const GemmProblem& problem, const GemmConfig& config, const Sequel& sequel) {
  constexpr double kSumsInCycle = 54;
  constexpr double kRoundLine = 0.72;
  constexpr double kStageLine = 9;  // A left line that is not copied.
  constexpr double kSetUpInstructions = 135;
  constexpr double kInstruction = 1.5;
  constexpr double kStoreByte = 0.06;
  constexpr double kGroupLatency = 1480;
  constexpr double kBandLatency = 700;
  constexpr double kChunkLatency = 139;
  constexpr double kDrainLatency = 130;
  constexpr double kCopyLatency = 247;
  constexpr double kSequelLatency = 2.1;

  const double planes = planes_of(problem.matrix_format);
  const auto rows = static_cast<double>(crew_rows(config));
  const auto columns = static_cast<double>(config.block_n);
  const double chunks = static_cast<double>(chunks_of(problem, config)) / config.parts;
  const double full_chunks = chunks * std::min(static_cast<double>(config.pieces(problem)) / 8, 1.0);
  const double sums_in_cycle = kSumsInCycle / (target.device.matrix_units == MatrixUnits::wgmma ? 1 : 3);
  const double epilogue = 2 + (config.parts > 1 ? 0 : problem.epilogue_instructions);
  const double stored = problem.stores_locally ? 0 : rows * std::min(columns, static_cast<double>(problem.n));
  const bool is_band = has_panel(config);
  const bool overlaps = overlaps_products(target, problem, config);
  const double copy_latency = chunks > config.stages ? kCopyLatency / (config.stages - (overlaps ? 2 : 1)) : 0;

  Load load;
  load.matrix_units = full_chunks * rows *
                      (columns * (2 * planes - 1) / sums_in_cycle + (has_words(problem) ? planes * kRoundLine : 0));
  load.lanes = (config.group_size * ((is_band ? 0 : kSetUpInstructions) + kInstruction * sequel.instructions) +
                kInstruction * rows * columns * epilogue) /
                   128 +
               (problem.has_plain_lhs() ? 0 : full_chunks * rows * kStageLine);
  load.memory = full_chunks * (rows + (is_band ? 0 : planes * columns)) * kCopyLine +
                stored * (has_words(problem) || config.parts > 1 ? 4 : 2) * kStoreByte;
  load.alone = (is_band ? kBandLatency : kGroupLatency) +
               chunks * (kChunkLatency + (overlaps ? 0 : kDrainLatency) + copy_latency) + 0.69 * load.matrix_units +
               kSequelLatency * sequel.instructions;
  return load;
}

/// What a work-group with a panel takes, if one of its bands has `load`.
double panel_cycles(const GemmProblem& problem, const GemmConfig& config, const Load& load) {
  constexpr double kStartLatency = 2200;
  return kStartLatency + kCopyLine * static_cast<double>(chunks_of(problem, config) * rhs_lines(problem, config)) +
         load.cycles_in_rounds(config.block_m / kBandRows, config.group_size / kTeamSize);
}

/// Offers `config`, whose teams lie one below the other, with so many rows that each compute unit gets one block.
void offer_panel(const Target& target, const GemmProblem& problem, GemmConfig config, Offers& offers) {
  const int64_t blocks_down = target.device.compute_units / (problem.batches * ceil_div(problem.n, config.block_n));
  if (blocks_down == 0 || problem.stores_locally || !problem.has_plain_lhs()) return;
  config.block_m = round_up(ceil_div(problem.m, blocks_down), kBandRows);
  config.parts = 1;
  // Deeper rings leave less of the first-level cache to the epilogue's reads, and gain nothing.
  for (const int stages : {4, 3}) {
    config.stages = stages;
    if (has_panel(config) && std::cmp_less_equal(ring_bytes(problem, config), target.device.matrix_memory_bytes)) {
      offers.emplace(estimate(target, problem, config).cycles, config);
      return;
    }
  }
}

}  // namespace

int planes_of(MatrixFormat format) {
  return format == MatrixFormat::f32 ? 2 : 1;
}

int64_t chunks_of(const GemmProblem& problem, const GemmConfig& config) {
  return round_up(ceil_div(config.pieces(problem), config.chunk_pieces), config.parts);
}

bool has_panel(const GemmConfig& config) {
  return config.block_m * config.block_n > config.tile_n() * config.tile_m * config.group_size;
}

int64_t crew_rows(const GemmConfig& config) {
  return has_panel(config) ? kBandRows : config.block_m;
}

size_t ring_bytes(const GemmProblem& problem, const GemmConfig& config) {
  if (!has_panel(config)) return bytes_of_lines(config.stages * (config.block_m + rhs_lines(problem, config)));
  return bytes_of_lines(chunks_of(problem, config) * rhs_lines(problem, config) +
                        kBandRows * config.stages * (config.group_size / kTeamSize));
}

Estimate estimate(const Target& target, const GemmProblem& problem, const GemmConfig& config, const Sequel& sequel) {
  constexpr int64_t kRegistersInUnit = 65536;
  constexpr int64_t kMostRegistersInChain = 176;  // Past that, the chain's own make it spill.
  constexpr int64_t kReservedBytes = 1024;        // The driver's, for each group.
  constexpr double kFurtherStep = 2000;
  constexpr double kAddByte = 0.086;
  const int64_t registers = round_up(std::max(registers_of(problem, config), sequel.registers), 8);
  const auto bytes = static_cast<int64_t>(std::max(ring_bytes(problem, config), sequel.scratch_bytes));
  const int64_t by_memory = (target.device.matrix_memory_bytes + kReservedBytes) / (bytes + kReservedBytes);
  const int64_t resident =
      std::max<int64_t>(std::min(kRegistersInUnit / (registers * config.group_size), by_memory), 1);

  const Load load = load_of(target, problem, config, sequel);
  const int64_t turns = ceil_div(config.blocks(problem), target.device.compute_units);
  const auto cycles_with = [&](int64_t side_by_side) {
    return has_panel(config) ? panel_cycles(problem, config, load) : load.cycles_in_rounds(turns, side_by_side);
  };
  const double alone = cycles_with(resident);
  const double lost = registers > kMostRegistersInChain
                          ? HUGE_VAL
                          : cycles_with(std::min<int64_t>(resident, kChainGroupSize / config.group_size)) - alone;
  double cycles = alone + std::min(lost, kLaunchCycles);
  if (config.parts > 1)
    cycles += kFurtherStep +
              kAddByte * static_cast<double>(4 * problem.m * problem.n * config.parts) / target.device.compute_units;
  // The other loops pack integers too.
  if (!problem.has_constant_rhs && !problem.is_integer) cycles += 2 * kFurtherStep;
  return {cycles, {static_cast<int>(std::min(resident, turns)), lost}};
}

bool has_lhs_in_registers(const Target& target, const GemmProblem& problem) {
  return target.device.matrix_units != MatrixUnits::wgmma || problem.needs_row_sums || has_words(problem);
}

bool overlaps_products(const Target& target, const GemmProblem& problem, const GemmConfig& config) {
  // It takes one stage away from the copies, unless the ring holds all that will ever pass through it.
  const bool has_room =
      config.stages >= 4 || (!has_panel(config) && config.stages >= chunks_of(problem, config) / config.parts);
  return has_room && problem.has_plain_lhs() && !has_lhs_in_registers(target, problem);
}

void offer_matrix_configs(const Target& target, const GemmProblem& problem, Offers& offers) {
  constexpr std::array<Teams, 5> kTeams{{{1, 1, 1}, {2, 1, 1}, {1, 1, 2}, {1, 2, 1}, {2, 1, 2}}};
  constexpr int64_t kMostSums = 128;
  GemmConfig config{
      .loop = GemmLoop::matrix, .piece_words = problem.matrix_format == MatrixFormat::f16 ? 8 : 4, .chunk_pieces = 8};
  const int64_t all_chunks = chunks_of(problem, config);
  const auto offer_depths = [&] {
    const int64_t blocks = ceil_div(problem.m, config.block_m) * ceil_div(problem.n, config.block_n);
    for (const int parts : {1, 2, 3, 4, 6, 8, 12, 16}) {
      const bool can_share = problem.batches == 1 && !problem.is_integer && 2 * parts <= all_chunks &&
                             blocks * parts <= 2 * int64_t{target.device.compute_units};
      if (parts > 1 && !can_share) break;
      config.parts = parts;
      const int64_t chunks = ceil_div(all_chunks, parts);
      for (const int stages : {2, 3, 4, 6, 8, 12, 16}) {
        config.stages = static_cast<int>(std::min<int64_t>(stages, chunks));
        if (std::cmp_greater(ring_bytes(problem, config), target.device.matrix_memory_bytes)) break;
        offers.emplace(estimate(target, problem, config).cycles, config);
        if (stages >= chunks) break;
      }
    }
  };
  for (const auto& [down, across, bands] : kTeams) {
    for (const int band_n : {16, 32, 64, 96, 128, 160, 192, 256}) {
      config.width = std::min(vector_width(problem), band_n / 4);
      config.tile_m = 2 * bands;
      config.vectors = band_n / (4 * config.width);
      config.block_m = kBandRows * down * bands;
      config.block_n = int64_t{band_n} * across;
      config.group_size = kTeamSize * down * across;
      const bool is_too_large = sums_in_registers(problem, config) > kMostSums ||
                                (config.block_m > 64 && config.block_m >= 2 * problem.m) ||
                                (band_n > 32 && config.block_n >= problem.n + 64);
      if (is_too_large) continue;
      offer_depths();
      if (down == 2 && bands == 1) offer_panel(target, problem, config, offers);
    }
  }
}

}  // namespace fusecl::kernels::nvidia
