// Choosing a GEMM's loop and tile sizes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace fusecl::kernels {

struct Target;

/// The form in which a product's operands reach the matrix units. The numbers are those of nvidia_formats.cl.
enum class MatrixFormat : uint8_t {
  none = 0,
  int8 = 1,
  f16 = 2,
  tf32 = 3,
  f32 = 4,  ///< split into two tf32 parts
};

/// `batches` products of [m, depth] by [depth, n], where a row's depth is `runs` runs of `run_length` elements.
struct GemmProblem {
  int64_t batches = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t runs = 1;
  int64_t run_length = 1;
  /// 8-bit operands, four to a word.
  bool is_integer = false;
  /// Whether each row of a tile takes one more vector, for the sums that a right zero point needs.
  bool needs_row_sums = false;
  /// Whether so few rows meet a right operand that is no constant, that a CPU reads it only once: the loop makes its
  /// words, and each tile takes a row of ones for the sums that a left zero point needs.
  bool is_flat = false;
  /// These three are set only where the matrix units may be used.
  MatrixFormat matrix_format = MatrixFormat::none;
  /// The most bytes of the left operand that one copy can take, or 0 if it must pass through registers.
  int lhs_copy_bytes = 0;
  bool has_constant_rhs = false;
  /// About what the epilogue takes for one element on a GPU.
  double epilogue_instructions = 0;
  /// Whether the result stays in local memory.
  bool stores_locally = false;

  int elements_in_word() const { return is_integer ? 4 : 1; }
  bool has_plain_lhs() const { return lhs_copy_bytes > 0; }
  double flops() const;
};

enum class GemmLoop : uint8_t { registers, local, skinny, matrix };

std::string_view to_string(GemmLoop loop);

struct GemmConfig {
  GemmLoop loop = GemmLoop::registers;
  /// The lanes of a vector of sums.
  int width = 4;
  /// One work-item's tile is `tile_m` rows by `vectors` vectors.
  int tile_m = 4;
  int vectors = 1;
  /// The part of the result for one work-item in the register loop, and for one work-group in the others.
  int64_t block_m = 4;
  int64_t block_n = 4;
  /// The words in a piece of the left operand, and the pieces in a chunk of the depth.
  int piece_words = 4;
  int64_t chunk_pieces = 1;
  int group_size = 1;
  /// In the matrix loop: the chunks that local memory holds, and the work-groups that share out a block's depth.
  int stages = 1;
  int parts = 1;

  int64_t blocks(const GemmProblem& problem) const;
  /// The pieces in a row of the left operand.
  int64_t pieces(const GemmProblem& problem) const;
  int64_t tile_n() const { return int64_t{width} * vectors; }
  size_t scratch_bytes(const GemmProblem& problem) const;
  bool operator==(const GemmConfig&) const = default;
};

/// `config` with blocks that are no smaller, and as large as a CPU's caches allow.
GemmConfig with_largest_blocks(const GemmProblem& problem, GemmConfig config);

/// Whether the register loop sums each row once for all its tiles, where the problem needs such sums.
bool sums_rows_apart(const GemmProblem& problem, const GemmConfig& config);

/// What one core of a CPU takes for the register loop, without its epilogue.
double cpu_cycles(const GemmProblem& problem, const GemmConfig& config);

/// Configurations by their expected cost. On a desktop GPU that is in cycles.
using Offers = std::multimap<double, GemmConfig>;

/// Every configuration worth trying that fits the device, by the cost model of the target's class. There is at least
/// one.
Offers gemm_offers(const Target& target, const GemmProblem& problem);
/// The same, the most promising first.
std::vector<GemmConfig> gemm_candidates(const Target& target, const GemmProblem& problem);

/// The tuned configuration, else the first candidate.
GemmConfig choose_gemm_config(const Target& target, const GemmProblem& problem);

}  // namespace fusecl::kernels
