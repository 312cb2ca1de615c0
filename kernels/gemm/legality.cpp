#include "kernels/gemm/legality.h"

#include <algorithm>
#include <bit>

namespace fusecl::kernels {
namespace {

/// The unfinished sums of a block, and a chunk's staged rows, lie on the stack of a driver's thread.
constexpr int64_t kMaxBlockSums = 256 << 10;
constexpr int64_t kMaxChunkWords = 2048;
/// A tile is unrolled, so a larger one takes long to compile, and spills.
constexpr int64_t kMaxTileVectors = 32;

bool is_vector_width(int width) {
  return width == 4 || width == 8 || width == 16;
}

/// Bounds that also keep the arithmetic of the other checks from overflowing.
bool is_in_range(const GemmConfig& config) {
  const std::initializer_list<int64_t> sizes{config.tile_m,  config.vectors,      config.block_m,
                                             config.block_n, config.chunk_pieces, config.group_size};
  return std::min(sizes) >= 1 && std::max(sizes) <= 4096 && is_vector_width(config.width) &&
         is_vector_width(config.piece_words) && int64_t{config.tile_m} * config.vectors <= kMaxTileVectors &&
         config.block_m % config.tile_m == 0 && config.block_n % config.tile_n() == 0;
}

bool suits_cpu(const GemmProblem& problem, const GemmConfig& config) {
  return config.loop == GemmLoop::registers && config.group_size == 1 && config.tile_m <= problem.m &&
         (!problem.is_integer || config.piece_words == 4) && config.block_m * config.block_n <= kMaxBlockSums &&
         config.chunk_pieces <= config.pieces(problem) && config.chunk_pieces * config.piece_words <= kMaxChunkWords;
}

bool suits_gpu(const GemmProblem& problem, const GemmConfig& config) {
  if (config.width != 4 || config.piece_words != 4) return false;
  const int64_t items_m = config.block_m / config.tile_m;
  const int64_t items_n = config.block_n / config.tile_n();
  switch (config.loop) {
    case GemmLoop::registers:
      return items_m == 1 && items_n == 1 && config.chunk_pieces == 1 && config.tile_m <= problem.m;
    case GemmLoop::local:
      return config.tile_m % 4 == 0 && config.group_size == items_m * items_n && config.chunk_pieces <= 16;
    case GemmLoop::matrix:
      break;
    case GemmLoop::skinny:
      return items_m == 1 && config.group_size % items_n == 0 &&
             std::has_single_bit(static_cast<uint64_t>(config.group_size / items_n));
  }
  return false;
}

}  // namespace

bool fits(const Target& target, const GemmProblem& problem, const GemmConfig& config) {
  return config.group_size <= target.device.max_group_size &&
         static_cast<int64_t>(config.scratch_bytes(problem)) <= target.device.local_memory_bytes;
}

bool is_legal(const Target& target, const GemmProblem& problem, const GemmConfig& config) {
  if (config.loop == GemmLoop::matrix) return std::ranges::count(gemm_candidates(target, problem), config) > 0;
  if (config.stages != 1 || config.parts != 1) return false;
  if (!is_in_range(config) || !(target.is_cpu() ? suits_cpu(problem, config) : suits_gpu(problem, config)))
    return false;
  if (target.kernel_class == KernelClass::mobile && config.loop != GemmLoop::registers) return false;
  return fits(target, problem, config);
}

}  // namespace fusecl::kernels
