// Packing blocks with known lifetimes into one arena. It sees only sizes and times.
#pragma once

#include <cstddef>
#include <vector>

namespace fusecl {

/// Memory that is alive from step `first` to step `last`, both included.
struct Block {
  size_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct Arena {
  /// One for each block.
  std::vector<size_t> offsets;
  size_t bytes = 0;
  /// The most bytes alive at once: no arena can be smaller.
  size_t lower_bound_bytes = 0;
};

/// Blocks that are alive together do not overlap. Each offset is a sum of block sizes, and so keeps their alignment.
Arena plan_arena(const std::vector<Block>& blocks);

}  // namespace fusecl
