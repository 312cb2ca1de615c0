// What a CPU needs to know of a kernel to compute only a band of its result: some neighbouring rows.
#pragma once

#include <functional>
#include <vector>

#include "kernels/job.h"

namespace fusecl::kernels {

/// The indices [first, end).
struct Range {
  int64_t first = 0;
  int64_t end = 0;

  int64_t size() const { return end - first; }
  bool contains(const Range& other) const { return first <= other.first && other.end <= end; }
  /// The shortest range that contains both.
  Range hull(const Range& other) const;
};

/// From some elements of a result, in row-major order, to those of a storage that they depend on.
using Reach = std::function<Range(const Range&)>;

/// The rows of a body that declares `run_rows(operands, first, end)`. The result is `items` items one after another,
/// each of whole rows except perhaps for its last.
struct Rows {
  int64_t items = 0;
  int64_t item_elements = 1;
  int64_t row_elements = 1;
  /// A band has at least this many rows, and takes as long as a multiple of them.
  int64_t tile = 1;
  /// The rows in a line of the picture, where bands had best end.
  int64_t line = 1;
  /// A storage that is not listed is needed whole.
  std::vector<std::pair<ir::StorageId, Reach>> reaches{};
  /// How far the body may load, and then drop, before or behind what it needs.
  int64_t overreach_bytes = 0;

  /// 0 if the body computes no bands.
  int64_t count() const;
  Range elements_of(const Range& rows) const;
  /// A band that holds `elements`.
  Range band_around(const Range& elements) const;
};

/// The rows of `row_elements` elements of the result of `job`, and what its element-wise nodes and reductions reach.
/// The anchor needs its first operand as far as `reach` says, and any other whole.
Rows rows_of(const Job& job, int64_t row_elements, const Reach& reach = {});

/// For a kernel that reads `view` in step with its result of `result_size` elements, or with each row of it.
Reach reach_in_step(const ir::View& view, int64_t result_size);
/// For the anchor of `job`, which slides `window` over a picture.
Reach reach_of_window(const Job& job, const ir::Window& window);
/// For the anchor of `job`, which resamples a picture.
Reach reach_of_resampling(const Job& job);

}  // namespace fusecl::kernels
