#include <algorithm>

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {
namespace {

bool moves_no_element(const Transpose& transpose, const Shape& source) {
  std::vector<int> order = transpose.order;
  std::erase_if(order, [&](int axis) { return source[axis] == 1; });
  return std::ranges::is_sorted(order);
}

bool covers_whole_picture(const Window& window, const Shape& picture) {
  for (size_t axis = 0; axis < window.size(); ++axis) {
    const WindowAxis& along = window[axis];
    if (along.size != picture[axis + 1] || along.pad_before + along.pad_after > 0) return false;
  }
  return true;
}

Replacement power_as_products(Rewriter& graph, const Node& node) {
  const NodeId base = node.operands[0];
  const double exponent = graph.uniform_value(node.operands[1]).value_or(0);
  if (graph.shape(base) != node.type.shape || (exponent != 2 && exponent != 3)) return std::nullopt;
  const NodeId square = graph.add(ScalarOp::multiply, {base, base});
  return exponent == 2 ? square : graph.add(ScalarOp::multiply, {square, base});
}

/// Constant indices that lie evenly apart select a slice, which is addressing.
Replacement gather_as_slice(Rewriter& graph, const Node& node) {
  const Tensor* indices = graph.constant(node.operands[1]);
  if (indices == nullptr) return std::nullopt;
  const int axis = node.as<Gather>()->axis;
  const Shape& source = graph.shape(node.operands[0]);
  const auto cell = [&](int64_t position) {
    const auto size = static_cast<double>(source[axis]);
    const double index = indices->at(position);
    return static_cast<int64_t>(std::clamp(index < 0 ? index + size : index, 0.0, size - 1));
  };
  Slice slice{Shape(source.size()), Shape(source.size(), 1), source};
  slice.begin[axis] = cell(0);
  slice.shape[axis] = indices->size();
  for (int64_t position = 1; position < indices->size(); ++position) {
    slice.step[axis] = cell(1) - cell(0);
    if (slice.step[axis] == 0 || cell(position) - cell(position - 1) != slice.step[axis]) return std::nullopt;
  }
  return graph.reshape(graph.add(slice, {node.operands[0]}), node.type.shape);
}

Replacement cheaper_kind(Rewriter& graph, const Node& node) {
  if (node.is(ScalarOp::pow)) return power_as_products(graph, node);
  if (node.is<Gather>()) return gather_as_slice(graph, node);
  const auto* transpose = node.as<Transpose>();
  if (transpose != nullptr && !node.type.quantization.per_axis() &&
      moves_no_element(*transpose, graph.shape(node.operands[0]))) {
    return graph.reshape(node.operands[0], node.type.shape);
  }
  const auto* pool = node.as<Pool>();
  if (pool != nullptr && covers_whole_picture(pool->window, graph.shape(node.operands[0]))) {
    const Reduce::Kind kind = pool->kind == Pool::Kind::max ? Reduce::Kind::max : Reduce::Kind::sum;
    return graph.add(Reduce{kind, 1, static_cast<int>(pool->window.size())}, node.operands);
  }
  return std::nullopt;
}

}  // namespace

Graph reduce_strength(const Graph& graph) {
  return rewrite(graph, cheaper_kind);
}

}  // namespace fusecl::ir
