#include "framework/arena.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace fusecl {
namespace {

struct Range {
  size_t begin;
  size_t end;
};

/// Places the blocks in `order`, each at the lowest offset that is free for its whole life. With a `ceiling`, a
/// block that cannot start at 0 goes against that instead if it can, which leaves the free space in one piece.
Arena place(const std::vector<Block>& blocks, const std::vector<size_t>& order, size_t steps, size_t ceiling) {
  Arena arena{std::vector<size_t>(blocks.size())};
  std::vector<std::vector<Range>> taken_at(steps);
  std::vector<std::vector<Range>> taken_from(steps);
  for (const size_t index : order) {
    const Block& block = blocks[index];
    // Each neighbour is listed once: it is alive at this block's first step, or starts at a later one.
    std::vector<Range> taken = taken_at[block.first];
    for (size_t step = block.first + 1; step <= block.last; ++step)
      taken.insert(taken.end(), taken_from[step].begin(), taken_from[step].end());
    std::ranges::sort(taken, {}, &Range::begin);
    size_t offset = 0;
    for (const Range& range : taken) {
      if (range.begin < offset + block.bytes) offset = std::max(offset, range.end);
    }
    const auto is_below_top = [&](const Range& range) { return range.end + block.bytes <= ceiling; };
    if (offset > 0 && std::ranges::all_of(taken, is_below_top)) offset = ceiling - block.bytes;

    const Range& placed = taken_from[block.first].emplace_back(Range{offset, offset + block.bytes});
    for (size_t step = block.first; step <= block.last; ++step) taken_at[step].push_back(placed);
    arena.offsets[index] = offset;
    arena.bytes = std::max(arena.bytes, offset + block.bytes);
  }
  return arena;
}

}  // namespace

Arena plan_arena(const std::vector<Block>& blocks) {
  if (blocks.empty()) return {};
  const size_t steps = std::ranges::max(blocks, {}, &Block::last).last + 1;
  std::vector<size_t> alive(steps);
  for (const Block& block : blocks) {
    for (size_t step = block.first; step <= block.last; ++step) alive[step] += block.bytes;
  }
  const size_t lower_bound = std::ranges::max(alive);

  // The best packing is NP-hard, and each greedy order has graphs that defeat it, so several are tried.
  const std::vector<std::function<size_t(const Block&)>> priorities{
      [](const Block& block) { return block.bytes; },
      [&](const Block& block) { return steps - block.first; },
      [](const Block& block) { return block.bytes * (block.last - block.first + 1); },
      [&](const Block& block) { return *std::max_element(&alive[block.first], &alive[block.last] + 1); },
      [](const Block& block) { return block.last; },
  };
  Arena best;
  for (const auto& priority : priorities) {
    std::vector<size_t> keys(blocks.size());
    std::ranges::transform(blocks, keys.begin(), priority);
    std::vector<size_t> order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](size_t index) { return keys[index]; });
    for (const size_t ceiling : {size_t{0}, lower_bound}) {
      if (best.bytes == lower_bound) break;
      Arena arena = place(blocks, order, steps, ceiling);
      if (best.offsets.empty() || arena.bytes < best.bytes) best = std::move(arena);
    }
  }
  best.lower_bound_bytes = lower_bound;
  return best;
}

}  // namespace fusecl
