// The configurations of the matrix loop, and what each is expected to cost.
#pragma once

#include "kernels/gemm/config.h"
#include "kernels/kernel.h"

namespace fusecl::kernels::nvidia {

/// See nvidia_layout.cl.
inline constexpr int64_t kLineBytes = 128;
/// Four warps multiply together, in bands of this many rows.
inline constexpr int kTeamSize = 128;
inline constexpr int64_t kBandRows = 64;

/// The local memory for `lines` lines, with 8 to spare for aligning the start.
inline size_t bytes_of_lines(int64_t lines) {
  return (lines + 8) * kLineBytes;
}

/// The parts into which each element of the right operand is split.
int planes_of(MatrixFormat format);
/// The chunks of the depth, padded so that each part has as many.
int64_t chunks_of(const GemmProblem& problem, const GemmConfig& config);
/// Whether a block has more rows than its teams take at once, and so runs nvidia_panel.cl.
bool has_panel(const GemmConfig& config);
/// The rows in a chunk of the left operand. A crew fetches those: the whole work-group or, beside a panel, one team.
int64_t crew_rows(const GemmConfig& config);
size_t ring_bytes(const GemmProblem& problem, const GemmConfig& config);

/// What each work-item of a block's group goes on to do, behind the product.
struct Sequel {
  double instructions = 0;
  int64_t registers = 0;
  size_t scratch_bytes = 0;
};

struct Estimate {
  /// In a chain or in a launch of its own, whichever is faster.
  double cycles = 0;
  Placement placement{};
};

Estimate estimate(const Target& target, const GemmProblem& problem, const GemmConfig& config,
                  const Sequel& sequel = {});

/// Whether the left operand passes through registers on its way to the units.
bool has_lhs_in_registers(const Target& target, const GemmProblem& problem);
/// Whether a chunk's products may still run when those of the next one start.
bool overlaps_products(const Target& target, const GemmProblem& problem, const GemmConfig& config);

/// Adds the configurations that fit the device, by the cycles that they should take.
void offer_matrix_configs(const Target& target, const GemmProblem& problem, Offers& offers);

}  // namespace fusecl::kernels::nvidia
