#include <algorithm>
#include <cmath>

#include "graph/layers.h"
#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {
namespace {

/// A value that no element of the node lies below, seen through a ReLU or a clamp.
double lower_bound(const Rewriter& graph, NodeId id) {
  double upper = HUGE_VAL;
  if (graph[id].is(ScalarOp::minimum)) {
    upper = graph.uniform_value(graph[id].operands[1]).value_or(-HUGE_VAL);
    id = graph[id].operands[0];
  }
  if (!graph[id].is(ScalarOp::maximum)) return -HUGE_VAL;
  return std::min(upper, graph.uniform_value(graph[id].operands[1]).value_or(-HUGE_VAL));
}

bool always_meets_picture(const WindowAxis& along) {
  return along.dilation == 1 && std::max(along.pad_before, along.pad_after) < along.size;
}

/// Whether the cells that `padded` adds count for nothing in `reader`, as those of its own padding do.
bool is_neutral(const Rewriter& graph, const Node& padded, const Op& reader) {
  const auto stored = [&](double value) { return Tensor::filled({padded.type.data_type}, value).at(0); };
  const double fill = stored(padded.as<Pad>()->fill);
  if (const auto* conv = std::get_if<Conv>(&reader)) return fill == conv->zero_points.lhs;
  const auto& pool = std::get<Pool>(reader);
  if (pool.kind == Pool::Kind::sum) return fill == 0;
  return fill == stored(-HUGE_VAL) ||
         (fill <= lower_bound(graph, padded.operands[0]) && std::ranges::all_of(pool.window, always_meets_picture));
}

Replacement fold_pad(Rewriter& graph, const Node& node) {
  if (!node.is<Conv, Pool>()) return std::nullopt;
  const Node& padded = graph[node.operands[0]];
  const auto* pad = padded.as<Pad>();
  if (pad == nullptr || pad->before.front() + pad->after.front() + pad->before.back() + pad->after.back() > 0)
    return std::nullopt;
  Op op = node.op;
  Window& window = node.is<Conv>() ? std::get<Conv>(op).window : std::get<Pool>(op).window;
  for (size_t axis = 0; axis < window.size(); ++axis) {
    window[axis].pad_before += pad->before[axis + 1];
    window[axis].pad_after += pad->after[axis + 1];
  }
  if (!is_neutral(graph, padded, op)) return std::nullopt;
  std::vector<NodeId> operands = node.operands;
  operands[0] = padded.operands[0];
  return graph.add(op, operands, join_names(node.name, padded.name));
}

}  // namespace

Graph fold_padding(const Graph& graph) {
  return rewrite(graph, fold_pad);
}

}  // namespace fusecl::ir
