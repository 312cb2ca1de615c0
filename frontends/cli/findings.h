// Reading a model's outputs as scores, boxes or a mask. Files do not say which they are, so the shapes decide.
#pragma once

#include <fusecl/picture.h>

#include <optional>
#include <vector>

namespace fusecl::cli {

struct Score {
  int64_t class_index = 0;
  float value = 0;
};

/// The number of classes, if `shape` is [items, classes] with any axes of 1 between or behind them.
std::optional<int64_t> score_count(const Shape& shape);

/// Each item's `count` highest real scores, the highest first. `scores` has a `score_count`.
std::vector<std::vector<Score>> top_scores(const Tensor& scores, int64_t count);

struct Detection {
  Score score;
  Region box;
};

/// The detections, the best first, if `outputs` are boxes [1, N, 4], classes and scores [1, N] and a count [1].
/// The boxes are placed in `frame`.
std::optional<std::vector<Detection>> find_detections(const std::vector<Tensor>& outputs, const Region& frame);

/// One class for each cell of a grid over the input.
struct Mask {
  /// i32[rows, columns]
  Tensor classes;
  /// Absent where the output holds the indices themselves.
  std::optional<int64_t> class_count;
};

/// The first item's mask, from the first output that is a grid in the proportions of the picture input.
std::optional<Mask> find_mask(const std::vector<Tensor>& outputs, const Shape& input_shape);

}  // namespace fusecl::cli
