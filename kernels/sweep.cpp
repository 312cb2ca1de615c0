#include "kernels/sweep.h"

#include <algorithm>
#include <bit>

#include "utils/math.h"

namespace fusecl::kernels {
namespace {

/// The part of the grid that neighbouring work-items cover together. A CPU takes its vectors through all its rows.
struct Block {
  int64_t rows = 1;
  int64_t vectors = 1;
};

Block block_of(const Target& target, const Sweep& sweep) {
  constexpr int64_t kRows = 8;
  constexpr int64_t kVectorsOnCpu = 4;
  if (!sweep.rows_share_reads) return {};
  if (target.is_cpu()) return {1, kVectorsOnCpu};
  // Narrower blocks would split cache lines.
  for (int64_t vectors = 16; vectors >= 8; --vectors) {
    if (ceil_div(sweep.columns, sweep.width) % vectors == 0) return {std::min(kRows, sweep.rows), vectors};
  }
  return {};
}

}  // namespace

int width_along(const Target& target, int64_t columns) {
  const auto count = static_cast<uint64_t>(columns);
  // On a GPU a partial vector would make one work-item's neighbours wait, and would cost every row its alignment.
  const uint64_t fitting = target.is_cpu() ? std::bit_ceil(count) : uint64_t{1} << std::countr_zero(count);
  return static_cast<int>(std::min<uint64_t>(fitting, target.vector_width()));
}

Kernel finish_sweep(KernelBuilder builder, std::string kind, const Sweep& sweep, double flops) {
  const Target& target = builder.target();
  const int64_t vectors = ceil_div(sweep.columns, sweep.width);
  int64_t rows_per_item = 1;
  int64_t vectors_per_item = 1;
  if (target.is_cpu()) {
    const int64_t tiles = target.cpu_tiles(static_cast<double>(sweep.rows * vectors) * sweep.visit_cost);
    rows_per_item = ceil_div(sweep.rows, tiles);
    vectors_per_item = ceil_div(vectors, ceil_div(tiles, sweep.rows));
  }
  const Block block = block_of(target, sweep);
  builder.define({{"SHARED_ROWS", block.rows}, {"SHARED_VECTORS", block.vectors}});
  builder.define("ROWS", sweep.rows);
  builder.define("COLUMNS", sweep.columns);
  builder.define("WIDTH", sweep.width);
  builder.define("ROWS_PER_ITEM", rows_per_item);
  builder.define("COLUMNS_PER_ITEM", vectors_per_item * sweep.width);
  builder.define("BAND_ROWS", sweep.rows / std::max<int64_t>(sweep.band_rows.count(), 1));
  builder.describe_work(static_cast<double>(sweep.rows * vectors) * sweep.visit_cost / 2, sweep.band_rows);
  builder.include("sweep.cl");
  const int64_t items = round_up(ceil_div(sweep.rows, rows_per_item), block.rows) * ceil_div(vectors, vectors_per_item);
  return std::move(builder).finish(std::move(kind), {ceil_div(items, target.group_size()), target.group_size()}, flops);
}

}  // namespace fusecl::kernels
