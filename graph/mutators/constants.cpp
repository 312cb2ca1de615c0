#include <cmath>

#include "graph/fusion/view.h"
#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"
#include "graph/reference/reference.h"

namespace fusecl::ir {
namespace {

/// Below this many elements, a copy on the host costs nothing worth saving.
constexpr int64_t kLargeWeights = 4096;

/// For each node, whether it is a view of large constant weights that nothing else reads.
std::vector<bool> find_weight_views(const Graph& graph, const std::vector<int>& uses) {
  std::vector<int> uses_as_weights(graph.size());
  std::vector<bool> is_weight_view(graph.size());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (uses[id] == 0) continue;
    is_weight_view[id] =
        graph.is_static(id) && is_view(node) && node.type.size() >= kLargeWeights && uses_as_weights[id] == uses[id];
    if (is_weight_view[id]) ++uses_as_weights[node.operands[0]];
    if (!graph.is_static(id) && node.is<MatMul, Conv>()) ++uses_as_weights[node.operands[1]];
  }
  return is_weight_view;
}

/// Each element of a node with an empty operand, such as a sum of no terms or padding around nothing.
double result_of_nothing(const Node& node) {
  if (const auto* pad = node.as<Pad>()) return pad->fill;
  if (const auto* reduce = node.as<Reduce>()) return reduce->identity();
  if (const auto* pool = node.as<Pool>()) return pool->kind == Pool::Kind::max ? -HUGE_VAL : 0;
  return node.is<TopK>() ? -1 : 0;
}

}  // namespace

Graph remove_empty_tensors(const Graph& graph) {
  return rewrite(graph, [](Rewriter& result, const Node& node) -> Replacement {
    if (node.type.size() == 0) return result.add(Constant{Tensor(node.type)});
    std::vector<NodeId> filled = node.operands;
    if (std::erase_if(filled, [&](NodeId id) { return result[id].type.size() == 0; }) == 0) return std::nullopt;
    if (node.is<Concat>()) return result.add(node.op, filled);
    const Tensor element = Tensor::filled(moved(node.type, {}), result_of_nothing(node));
    return result.add(Broadcast{node.type.shape}, {result.add(Constant{element})});
  });
}

Graph fold_constants(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  const std::vector<bool> is_weight_view = find_weight_views(graph, uses);
  const auto folds = [&](NodeId id) { return graph.is_static(id) && !is_weight_view[id]; };
  std::vector<NodeId> wanted;
  for (const Output& output : graph.outputs()) wanted.push_back(output.node);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (uses[id] > 0 && !folds(id)) wanted.insert(wanted.end(), graph[id].operands.begin(), graph[id].operands.end());
  }
  std::erase_if(wanted, [&](NodeId id) { return !folds(id) || graph[id].is<Constant>(); });

  const std::vector<Tensor> tensors = reference::fold(graph, wanted);
  std::vector<const Tensor*> values(graph.size());
  for (size_t index = 0; index < wanted.size(); ++index) values[wanted[index]] = &tensors[index];
  return rewrite(graph, [&](Rewriter& result, const Node& /*node*/) -> Replacement {
    const Tensor* value = values[result.source_id()];
    return value != nullptr ? Replacement(result.add(Constant{*value})) : std::nullopt;
  });
}

}  // namespace fusecl::ir
