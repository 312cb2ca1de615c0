#include <algorithm>
#include <cmath>

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {
namespace {

bool rows_sum_to_one(const Tensor* weights) {
  if (weights == nullptr) return false;
  const int64_t taps = weights->shape()[1];
  for (int64_t first = 0; first < weights->size(); first += taps) {
    double sum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) sum += weights->at(first + tap);
    if (!(std::abs(sum - 1) < 0x1p-23)) return false;
  }
  return true;
}

/// Whether `node` only repeats the one pixel of each item of its first operand.
bool spreads_one_pixel(const Rewriter& graph, const Node& node) {
  const Shape& shape = node.type.shape;
  if (!node.is<Broadcast, Resample>() || shape.size() != 4) return false;
  const TensorType& source = graph[node.operands[0]].type;
  if (source.data_type != DataType::f32 || source.shape != Shape{shape[0], 1, 1, shape[3]}) return false;
  return node.is<Broadcast>() ||
         (rows_sum_to_one(graph.constant(node.operands[2])) && rows_sum_to_one(graph.constant(node.operands[4])));
}

Replacement hoist(Rewriter& graph, const Node& node) {
  const auto* conv = node.as<Conv>();
  if (conv == nullptr || *conv != Conv{Window(2)} || !graph.is_static(node.operands[1]) ||
      graph[node.operands[1]].type.data_type != DataType::f32) {
    return std::nullopt;
  }
  const Node& joined = graph[node.operands[0]];
  if (!joined.is<Concat>() || joined.as<Concat>()->axis != 3 || !graph.has_one_use(node.operands[0]))
    return std::nullopt;
  const auto is_uniform = [&](NodeId part) { return spreads_one_pixel(graph, graph[part]); };
  if (std::ranges::none_of(joined.operands, is_uniform) || std::ranges::all_of(joined.operands, is_uniform))
    return std::nullopt;

  struct Side {
    std::vector<NodeId> pictures;
    std::vector<NodeId> weights;
  } uniform, varying;
  Slice slice{Shape(4, 0), Shape(4, 1), graph.shape(node.operands[1])};
  for (const NodeId part : joined.operands) {
    Side& side = is_uniform(part) ? uniform : varying;
    slice.shape[3] = graph.shape(part)[3];
    side.pictures.push_back(is_uniform(part) ? graph[part].operands[0] : part);
    side.weights.push_back(graph.add(slice, {node.operands[1]}));
    slice.begin[3] += slice.shape[3];
  }
  const auto join = [&](const std::vector<NodeId>& parts) {
    return parts.size() == 1 ? parts[0] : graph.add(Concat{3}, parts);
  };
  const NodeId once = graph.add(*conv, {join(uniform.pictures), join(uniform.weights)});
  const NodeId everywhere = graph.add(*conv, {join(varying.pictures), join(varying.weights)});
  return graph.add(ScalarOp::add, {everywhere, once});
}

}  // namespace

Graph hoist_uniform_channels(const Graph& graph) {
  return rewrite(graph, hoist);
}

}  // namespace fusecl::ir
