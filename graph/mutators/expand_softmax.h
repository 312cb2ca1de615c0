// Softmax in primitives.
#pragma once

#include <functional>

#include "graph/ir.h"

namespace fusecl::ir {

/// Appends the stages of one softmax, on f32 values, through `add`.
struct SoftmaxStages {
  Softmax softmax;
  std::function<NodeId(Op op, std::vector<NodeId> operands)> add;

  /// The logit of each row that beta makes the largest.
  NodeId peak(NodeId logits) const;

  struct Terms {
    /// The shifted exponentials, or their logarithms for a log-softmax.
    NodeId values;
    /// Of the exponentials, for each row.
    NodeId sums;
  };
  Terms exponentiate(NodeId logits, NodeId peaks) const;

  NodeId normalize(const Terms& terms) const;
};

/// Spells each softmax out in its three stages: the row's maximum, the shifted exponentials with their sum, and the
/// normalisation. Fusion makes one kernel of them again, together with the element-wise nodes around them.
/// With `keeps_attention`, those that the attention kernel takes stay as they are.
Graph expand_softmax(const Graph& source, bool keeps_attention = false);

}  // namespace fusecl::ir
