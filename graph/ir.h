// The intermediate representation: a list of nodes, each with one result, each after its operands.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "graph/ops/elementwise.h"
#include "graph/ops/leaves.h"
#include "graph/ops/movement.h"
#include "graph/ops/products.h"
#include "graph/ops/reductions.h"
#include "graph/ops/selection.h"

namespace fusecl::ir {

/// The core operators. Everything that the graph API and the front ends offer is composed of these.
using Op = std::variant<Input, Constant, Elementwise, Cast, Reshape, Transpose, Slice, Broadcast, Pad, Concat, Gather,
                        MatMul, Conv, Pool, Resample, Reduce, RunningSum, Softmax, TopK>;

std::string_view name_of(const Op& op);
/// As in "add(f32[2, 3], f32[3])".
std::string describe_call(std::string_view name, Operands operands);

/// A node's place in its graph, which also stands for its result.
using NodeId = int;
inline constexpr NodeId kNoNode = -1;

struct Node {
  Op op;
  std::vector<NodeId> operands;
  TensorType type;
  /// The layer that this node is, or is part of. It may come from a model file: never put it into kernel source.
  std::string name;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&op);
  }
  template <class... T>
  bool is() const {
    return (std::holds_alternative<T>(op) || ...);
  }
  bool is(ScalarOp scalar_op) const { return is<Elementwise>() && as<Elementwise>()->op == scalar_op; }
};

struct Output {
  std::string name;
  NodeId node;
};

/// A node never changes, so graphs can share it.
using SharedNode = std::shared_ptr<const Node>;

/// Nodes are only ever appended, so a mutator builds a new graph. References to nodes stay valid.
class Graph {
 public:
  /// Appends a node with its inferred type. Throws, naming the operator and the operand types, if they do not fit.
  /// Without a `name` it takes `layer_name`, or else its operator's name and its id.
  NodeId add(Op op, std::vector<NodeId> operands = {}, std::string name = {});
  /// Appends another graph's node unchecked. Its operands must have the types here that they had there.
  NodeId adopt(SharedNode node);
  void add_output(std::string name, NodeId node);

  const Node& operator[](NodeId id) const { return *nodes_[id]; }
  /// A node for a graph in which its operands have `new_ids`. It is a copy only if any of those differs.
  SharedNode renumbered(NodeId id, std::span<const NodeId> new_ids) const;
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  /// The `Input` nodes, in the order they were added.
  const std::vector<NodeId>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }

  /// Whether the node depends on constants alone.
  bool is_static(NodeId id) const { return is_static_[id]; }
  /// For each node, the nodes that read it: in order, and once each.
  std::vector<std::vector<NodeId>> readers() const;
  /// For each node, whether it is an output of the graph.
  std::vector<bool> output_mask() const;

  std::string layer_name;
  /// The values that `constant_value` has worked out, from which its later calls start.
  std::unordered_map<NodeId, Tensor> evaluated;

 private:
  std::vector<SharedNode> nodes_;
  std::vector<bool> is_static_;
  std::vector<NodeId> inputs_;
  std::vector<Output> outputs_;
};

/// Checks what `add` cannot see node by node: that there is an output, and that input names differ.
/// Then checks every node again, so that nothing downstream has to.
void verify(const Graph& graph);

}  // namespace fusecl::ir
