// Picking elements by their rank.
#pragma once

#include <limits>

#include "graph/ops/common.h"

namespace fusecl::ir {

/// The i32 indices of each list's `count` highest scores, highest first and the earlier of equals first.
/// A score below `lowest_score`, NaN or -infinity is never picked; -1 fills the places that remain.
///
/// Operands: float scores [..., N]. With boxes [batch, N, (top, left, bottom, right)] as a second operand, for scores
/// [batch, lists, N], this is greedy non-maximum suppression: an element is passed over if its box's intersection
/// over union with an earlier pick's is above `max_overlap`. A box without a positive area overlaps nothing.
struct TopK {
  int64_t count = 1;
  float lowest_score = -std::numeric_limits<float>::infinity();
  float max_overlap = 1;

  static std::string_view name() { return "top_k"; }
  TensorType infer(Operands operands) const;
  bool operator==(const TopK&) const = default;
};

}  // namespace fusecl::ir
