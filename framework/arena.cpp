#include "framework/arena.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

namespace fusecl {
namespace {

struct Stretch {
  size_t begin;
  size_t end;
};

/// In order, with those that touch joined into one.
using Stretches = std::vector<Stretch>;

void join(Stretches& ranges, Stretch added) {
  const auto first = std::ranges::lower_bound(ranges, added.begin, {}, &Stretch::end);
  const auto end = std::ranges::upper_bound(ranges, added.end, {}, &Stretch::begin);
  if (first != end) added = {std::min(added.begin, first->begin), std::max(added.end, std::prev(end)->end)};
  ranges.insert(ranges.erase(first, end), added);
}

/// The memory that is taken at each step, as a binary tree of spans of steps. A list for each step would grow with the
/// square of a graph whose tensors live long.
class Occupancy {
 public:
  explicit Occupancy(size_t steps) : leaves_(std::bit_ceil(steps)), throughout_(2 * leaves_), within_(2 * leaves_) {}

  void take(const Block& block, const Stretch& range) {
    for_each_span(block, [&](size_t span, bool is_inside) {
      join(within_[span], range);
      if (is_inside) join(throughout_[span], range);
    });
  }

  /// What is taken at any step of the life of `block`, by its start.
  std::vector<Stretch> taken_during(const Block& block) const {
    std::vector<Stretch> taken;
    for_each_span(block, [&](size_t span, bool is_inside) {
      const Stretches& ranges = (is_inside ? within_ : throughout_)[span];
      taken.insert(taken.end(), ranges.begin(), ranges.end());
    });
    std::ranges::sort(taken, {}, &Stretch::begin);
    return taken;
  }

 private:
  /// Visits the largest spans inside the life of `block`, and those above them. The halves of span `s` are 2s and 2s
  /// + 1.
  template <class Visit>
  void for_each_span(const Block& block, const Visit& visit, size_t span = 1) const {
    const size_t length = leaves_ / std::bit_floor(span);
    const size_t first = span * length - leaves_;
    if (first > block.last || first + length <= block.first) return;
    const bool is_inside = block.first <= first && first + length - 1 <= block.last;
    visit(span, is_inside);
    if (is_inside) return;
    for_each_span(block, visit, 2 * span);
    for_each_span(block, visit, 2 * span + 1);
  }

  size_t leaves_;
  /// For each span: what blocks take that it is a largest span of, and what any block takes of it or a part of it.
  std::vector<Stretches> throughout_;
  std::vector<Stretches> within_;
};

/// Places the blocks in `order`, each at the lowest offset that is free for its whole life. With a `ceiling`, a
/// block that cannot start at 0 goes against that instead if it can, which leaves the free space in one piece.
Arena place(const std::vector<Block>& blocks, const std::vector<size_t>& order, size_t steps, size_t ceiling) {
  Arena arena{std::vector<size_t>(blocks.size())};
  Occupancy occupancy(steps);
  for (const size_t index : order) {
    const Block& block = blocks[index];
    const std::vector<Stretch> taken = occupancy.taken_during(block);
    size_t offset = 0;
    for (const Stretch& range : taken) {
      if (range.begin < offset + block.bytes) offset = std::max(offset, range.end);
    }
    const auto is_below_top = [&](const Stretch& range) { return range.end + block.bytes <= ceiling; };
    if (offset > 0 && std::ranges::all_of(taken, is_below_top)) offset = ceiling - block.bytes;

    occupancy.take(block, {offset, offset + block.bytes});
    arena.offsets[index] = offset;
    arena.bytes = std::max(arena.bytes, offset + block.bytes);
  }
  return arena;
}

}  // namespace

Arena plan_arena(const std::vector<Block>& blocks) {
  if (blocks.empty()) return {};
  const size_t steps = std::ranges::max(blocks, {}, &Block::last).last + 1;
  std::vector<size_t> alive(steps + 1);
  for (const Block& block : blocks) {
    alive[block.first] += block.bytes;
    alive[block.last + 1] -= block.bytes;
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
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
    if (!best.offsets.empty() && best.bytes == lower_bound) break;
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
