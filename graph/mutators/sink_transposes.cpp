// Each rule turns op(transpose(x)) into transpose(op'(x)). The transposes left behind are dead once all their readers
// have done the same.
#include <algorithm>

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"
#include "utils/shape.h"

namespace fusecl::ir {
namespace {

using Order = std::vector<int>;

/// A node as transpose(source, order).
struct Transposed {
  NodeId source;
  Order order;
};

std::optional<Transposed> match_transposed(const Rewriter& graph, NodeId id) {
  const auto* transpose = graph[id].as<Transpose>();
  if (transpose == nullptr || graph.is_static(id) || graph[id].type.quantization.per_axis()) return std::nullopt;
  return Transposed{graph[id].operands[0], transpose->order};
}

/// The operand whose layout the result should take: the largest, and among those the last to be computed, because
/// the node can fuse into that one's kernel.
NodeId leading_operand(const Rewriter& graph, const Node& node) {
  return std::ranges::max(node.operands, {}, [&](NodeId id) {
    const NodeId source = graph[id].is<Transpose>() ? graph[id].operands[0] : id;
    return std::tuple(!graph.is_static(id), node.is<Concat>() ? 0 : graph[id].type.size(), source);
  });
}

/// `op` on every operand of `node`, each brought into the layout that `order` starts from.
NodeId sink_through_all(Rewriter& graph, const Node& node, Op op, const Order& order) {
  std::vector<NodeId> operands = node.operands;
  for (NodeId& operand : operands) {
    if (graph[operand].type.size() == 1 && !node.is<Concat>() && operands.size() > 1 && graph.is_static(operand))
      continue;
    const Shape shape = with_rank(graph.shape(operand), node.type.rank());
    operand = graph.transpose(graph.reshape(operand, shape), inverse_order(order));
  }
  return graph.transpose(graph.add(std::move(op), operands), order);
}

/// The attributes of an operator that keeps its operand's rank, for the operand before its transposition by `order`.
std::optional<Op> untransposed(const Node& node, const Order& order) {
  const Order inverse = inverse_order(order);
  const auto back = [&](const Shape& values) { return permuted(values, inverse); };
  if (node.is<Elementwise, Cast>()) return node.op;
  if (const auto* op = node.as<Slice>()) return Slice{back(op->begin), back(op->step), back(op->shape)};
  if (const auto* op = node.as<Pad>()) return Pad{back(op->before), back(op->after), op->fill};
  if (const auto* op = node.as<Broadcast>()) return Broadcast{back(op->shape)};
  if (const auto* op = node.as<Concat>()) return Concat{order[op->axis]};
  if (const auto* op = node.as<Softmax>()) return Softmax{order[op->axis], op->beta, op->log};
  if (const auto* op = node.as<Reduce>()) {
    const auto [first, last] = std::ranges::minmax(std::span(order).subspan(op->axis, op->axis_count));
    if (last - first + 1 == op->axis_count) return Reduce{op->kind, first, op->axis_count};
  }
  return std::nullopt;
}

NodeId sink_through_gather(Rewriter& graph, const Node& node, const Transposed& data) {
  const int axis = data.order[node.as<Gather>()->axis];
  const int index_rank = graph[node.operands[1]].type.rank();
  Order order;
  for (const int source : data.order) {
    if (source != axis) order.push_back(source < axis ? source : source + index_rank - 1);
    for (int index = 0; source == axis && index < index_rank; ++index) order.push_back(axis + index);
  }
  return graph.transpose(graph.add(Gather{axis}, {data.source, node.operands[1]}), order);
}

/// Works where the reshape only splits axes, and merges axes that were neighbours before the transposition.
Replacement sink_through_reshape(Rewriter& graph, const Shape& shape, const Transposed& x) {
  const Shape& source = graph.shape(x.source);
  // Runs of axes that lie in memory as they do in the transposed tensor. Axes of size 1 have no place of their own.
  struct Run {
    int first;
    int last;
    int64_t size;
  };
  std::vector<Run> runs;
  for (const int axis : x.order) {
    if (source[axis] == 1) continue;
    if (!runs.empty() && runs.back().last < axis && element_count(source, runs.back().last + 1, axis) == 1) {
      runs.back() = {runs.back().first, axis, runs.back().size * source[axis]};
    } else {
      runs.push_back({axis, axis, source[axis]});
    }
  }
  if (runs.size() < 2) return graph.reshape(x.source, shape);

  // Each new axis lies where its run does; one of size 1 stays behind the axis before it.
  std::vector<int> places;
  auto run = runs.begin();
  for (const int64_t size : shape) {
    if (size == 1) {
      places.push_back(places.empty() ? -1 : places.back());
      continue;
    }
    if (run->size % size != 0) return std::nullopt;
    places.push_back(run->first);
    if ((run->size /= size) == 1) ++run;
  }
  Order in_memory = all_axes(static_cast<int>(shape.size()));
  std::ranges::stable_sort(in_memory, {}, [&](int axis) { return places[axis]; });
  return graph.transpose(graph.reshape(x.source, permuted(shape, in_memory)), inverse_order(in_memory));
}

/// A product with constant weights is indifferent to the order of its rows, and takes its columns in any order if
/// the weights do too. The second is a picture flattened channels-first into a fully-connected layer.
Replacement sink_through_product(Rewriter& graph, const Node& node) {
  const NodeId lhs = node.operands[0];
  const NodeId weights = node.operands[1];
  if (!graph.is_static(weights) || graph[weights].type.rank() != 2) return std::nullopt;
  if (const std::optional<Transposed> rows = match_transposed(graph, lhs)) {
    if (rows->order.back() != node.type.rank() - 1) return std::nullopt;
    return graph.transpose(graph.add(node.op, {rows->source, weights}), rows->order);
  }
  if (!graph[lhs].is<Reshape>() || node.type.rank() != 2) return std::nullopt;
  const std::optional<Transposed> picture = match_transposed(graph, graph[lhs].operands[0]);
  if (!picture || picture->order[0] != 0 || graph.shape(picture->source)[0] != node.type.shape[0]) return std::nullopt;
  Shape split = graph.shape(graph[lhs].operands[0]);
  split[0] = node.type.shape[1];
  const NodeId by_output = graph.reshape(graph.transpose(weights, {1, 0}), split);
  const NodeId reordered =
      graph.reshape(graph.transpose(by_output, inverse_order(picture->order)), {split[0], graph.shape(lhs)[1]});
  return graph.add(node.op, {graph.reshape(picture->source, graph.shape(lhs)), graph.transpose(reordered, {1, 0})});
}

Replacement sink(Rewriter& graph, const Node& node) {
  if (node.operands.empty() || node.type.size() == 0 || node.type.quantization.per_axis()) return std::nullopt;
  if (const auto* transpose = node.as<Transpose>()) return graph.transpose(node.operands[0], transpose->order);
  if (node.is<MatMul>()) return sink_through_product(graph, node);
  const NodeId leader = node.is<Elementwise, Concat>() ? leading_operand(graph, node) : node.operands[0];
  const std::optional<Transposed> x = match_transposed(graph, leader);
  if (!x) return std::nullopt;
  if (node.is<Reshape>()) return sink_through_reshape(graph, node.type.shape, *x);
  if (node.is<Gather>()) return sink_through_gather(graph, node, *x);
  if (std::ssize(x->order) != node.type.rank()) return std::nullopt;
  const std::optional<Op> op = untransposed(node, x->order);
  return op ? Replacement(sink_through_all(graph, node, *op, x->order)) : std::nullopt;
}

}  // namespace

Graph sink_transposes(const Graph& graph) {
  return rewrite(graph, sink);
}

}  // namespace fusecl::ir
