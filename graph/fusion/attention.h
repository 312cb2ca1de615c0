// Recognising attention: matmul, element-wise scales and masks, softmax, matmul.
#pragma once

#include <vector>

#include "graph/ir.h"

namespace fusecl::ir {

/// Nodes that one kernel can compute without storing the score matrix. Only `product` is read by other nodes.
struct Attention {
  /// queries x keys
  NodeId scores = kNoNode;
  NodeId softmax = kNoNode;
  /// probabilities x values
  NodeId product = kNoNode;
  /// Whether NaN probabilities become 0, which is how PyTorch exports rows that are masked entirely.
  bool zeroes_nan = false;
  /// All of the above and the nodes between them.
  std::vector<NodeId> members{};
};

/// The attentions of `graph`. No two share a node.
std::vector<Attention> find_attentions(const Graph& graph);

}  // namespace fusecl::ir
