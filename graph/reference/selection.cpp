#include <algorithm>
#include <cmath>

#include "graph/reference/numbers.h"
#include "graph/reference/operators.h"

namespace fusecl::reference {
namespace {

/// Of two boxes (top, left, bottom, right).
double intersection_over_union(const double* a, const double* b) {
  const double area_a = (a[2] - a[0]) * (a[3] - a[1]);
  const double area_b = (b[2] - b[0]) * (b[3] - b[1]);
  if (area_a <= 0 || area_b <= 0) return 0;
  const double height = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0);
  const double width = std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0);
  return height * width / (area_a + area_b - height * width);
}

}  // namespace

Tensor compute(const ir::TopK& op, Tensors operands, const TensorType& type) {
  const std::vector<double> scores = widen<double>(operands[0]);
  const std::vector<double> boxes = operands.size() == 2 ? widen<double>(operands[1]) : std::vector<double>();
  const int64_t length = operands[0].shape().back();
  Tensor result = Tensor::filled(type, -1);
  for (int64_t list = 0; list < type.size() / op.count; ++list) {
    const auto score = [&](int32_t index) { return scores[list * length + index]; };
    const auto box = [&](int32_t index) { return &boxes[(list / type.shape[1] * length + index) * 4]; };
    std::vector<int32_t> candidates;
    for (int32_t index = 0; index < length; ++index) {
      if (score(index) >= op.lowest_score && score(index) > -HUGE_VAL) candidates.push_back(index);
    }
    std::ranges::stable_sort(candidates, std::greater(), score);

    std::vector<int32_t> picks;
    for (const int32_t candidate : candidates) {
      if (std::ssize(picks) == op.count) break;
      const auto overlaps = [&](int32_t pick) {
        return intersection_over_union(box(pick), box(candidate)) > op.max_overlap;
      };
      if (boxes.empty() || std::ranges::none_of(picks, overlaps)) picks.push_back(candidate);
    }
    std::ranges::copy(picks, result.data<int32_t>().begin() + list * op.count);
  }
  return result;
}

}  // namespace fusecl::reference
