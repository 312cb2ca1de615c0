#include <algorithm>

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {
namespace {

/// Whether `node` passes on its operand `slot`, given that it has that operand's type.
bool passes_on(const Rewriter& graph, const Node& node, size_t slot) {
  const auto other_is = [&](double value) { return graph.uniform_value(node.operands[1 - slot]) == value; };
  if (node.is(ScalarOp::add)) return other_is(0);
  if (node.is(ScalarOp::multiply)) return other_is(1);
  if (node.is(ScalarOp::subtract)) return slot == 0 && other_is(0);
  if (node.is(ScalarOp::divide) || node.is(ScalarOp::pow)) return slot == 0 && other_is(1);
  if (node.is(ScalarOp::logical_and)) return other_is(1);
  if (node.is(ScalarOp::select)) return slot > 0 && graph.uniform_value(node.operands[0]) == (slot == 1 ? 1 : 0);
  if (const auto* slice = node.as<Slice>())
    return std::ranges::all_of(slice->step, [](int64_t step) { return step > 0; });
  return node.is<Cast, Broadcast, Pad, Concat, Reduce>();
}

Slice chained(const Slice& first, Slice second) {
  for (size_t axis = 0; axis < second.begin.size(); ++axis) {
    second.begin[axis] = first.begin[axis] + second.begin[axis] * first.step[axis];
    second.step[axis] = second.shape[axis] == 1 ? 1 : second.step[axis] * first.step[axis];
  }
  return second;
}

/// A `Broadcast`'s operand, one element of a uniform constant, or else the node itself.
NodeId before_broadcast(Rewriter& graph, NodeId id) {
  if (graph[id].is<Broadcast>()) return graph[id].operands[0];
  if (graph[id].type.size() < 2 || !graph.uniform_value(id)) return id;
  Tensor element(TensorType{graph[id].type.data_type});
  std::ranges::copy(graph.constant(id)->bytes().first(element.bytes().size()), element.bytes().begin());
  return graph.add(Constant{element});
}

NodeId before_constant_broadcasts(Rewriter& graph, NodeId id) {
  while (graph[id].is<Broadcast>() && graph.is_static(id)) id = graph[id].operands[0];
  return id;
}

/// Element-wise operators broadcast by themselves, so they can work on the smaller tensors, which `narrowed` finds.
/// That keeps an attention mask at one row for each item, where exporters spread it to one for each token.
Replacement read_past_broadcasts(Rewriter& graph, const Node& node, NodeId (*narrowed)(Rewriter&, NodeId)) {
  if (!node.is<Elementwise, Cast>() || node.type.quantization.per_axis()) return std::nullopt;
  std::vector<NodeId> operands = node.operands;
  for (NodeId& operand : operands) operand = narrowed(graph, operand);
  if (operands == node.operands) return std::nullopt;
  const NodeId narrow = graph.add(node.op, operands);
  return graph.shape(narrow) == node.type.shape ? narrow : graph.add(Broadcast{node.type.shape}, {narrow});
}

Replacement remove_identity(Rewriter& graph, const Node& node) {
  for (size_t slot = 0; slot < node.operands.size(); ++slot) {
    if (graph[node.operands[slot]].type == node.type && passes_on(graph, node, slot)) return node.operands[slot];
  }
  if (const auto* reshape = node.as<Reshape>()) return graph.reshape(node.operands[0], reshape->shape);
  if (const auto* transpose = node.as<Transpose>()) return graph.transpose(node.operands[0], transpose->order);
  if (node.is<Slice>() && graph[node.operands[0]].is<Slice>()) {
    const Node& first = graph[node.operands[0]];
    return graph.add(chained(*first.as<Slice>(), *node.as<Slice>()), first.operands);
  }
  return read_past_broadcasts(graph, node, before_broadcast);
}

}  // namespace

Graph keep_constants_narrow(const Graph& graph) {
  return rewrite(graph, [](Rewriter& result, const Node& node) {
    return read_past_broadcasts(result, node, before_constant_broadcasts);
  });
}

Graph remove_identities(const Graph& graph) {
  return rewrite(graph, remove_identity);
}

}  // namespace fusecl::ir
