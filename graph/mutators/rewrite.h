// The one loop behind every mutator: copy a graph node by node, and let a rule replace some of the nodes.
#pragma once

#include <functional>
#include <optional>

#include "graph/ir.h"

namespace fusecl::ir {

/// What a rule makes of a node: the new graph's node that stands for it, or nothing to keep it as it is.
using Replacement = std::optional<NodeId>;

class Rewriter;

/// Sees each node with its operands already in the new graph, so rewrites build on one another within one pass.
using Rule = std::function<Replacement(Rewriter& graph, const Node& node)>;

/// A copy of the inputs of `source` and of the nodes that its outputs need, under `rule`. Nodes that the rule itself
/// leaves unread stay until the next rewrite; one without a rule only drops them.
Graph rewrite(const Graph& source, const Rule& rule = {});

/// For each node, how often the outputs and the nodes that they need read it. It is 0 for a dead node.
std::vector<int> count_uses(const Graph& graph);

/// The new graph, as a rule sees it.
class Rewriter {
 public:
  const Node& operator[](NodeId id) const { return graph_[id]; }
  const Shape& shape(NodeId id) const { return graph_[id].type.shape; }
  bool is_static(NodeId id) const { return graph_.is_static(id); }
  /// Whether the node has no reader but the one in hand, so that a changed copy does not repeat its work.
  bool has_one_use(NodeId id) const { return uses_[id] <= 1; }
  /// The elements of a `Constant`, or null for any other node.
  const Tensor* constant(NodeId id) const;
  /// The stored value that every element of a `Constant` has, if there is one.
  std::optional<double> uniform_value(NodeId id) const;

  /// The source graph's id of the node in hand.
  NodeId source_id() const { return static_cast<NodeId>(replacements_.size()); }
  /// What an earlier node of the source graph has become.
  NodeId replacement_of(NodeId source) const { return replacements_[source]; }

  /// Appends the node in hand as it is.
  NodeId keep();
  /// Appends a node, by default under the name of the node in hand.
  NodeId add(Op op, std::vector<NodeId> operands = {}, std::string name = {});
  NodeId add(ScalarOp op, std::vector<NodeId> operands, std::string name = {});
  /// These two add nothing where they can, and merge with a node of their kind before them.
  NodeId reshape(NodeId id, const Shape& shape);
  NodeId transpose(NodeId id, const std::vector<int>& order);

 private:
  friend Graph rewrite(const Graph& source, const Rule& rule);

  Graph graph_;
  SharedNode in_hand_;
  std::vector<int> uses_;
  std::vector<NodeId> replacements_;
};

}  // namespace fusecl::ir
