#include "graph/mutators/expand_softmax.h"

#include "graph/fusion/attention.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {
namespace {

Constant scalar(double value) {
  return {Tensor::filled({DataType::f32}, value)};
}

}  // namespace

NodeId SoftmaxStages::peak(NodeId logits) const {
  return add(Reduce{softmax.beta < 0 ? Reduce::Kind::min : Reduce::Kind::max, softmax.axis}, {logits});
}

SoftmaxStages::Terms SoftmaxStages::exponentiate(NodeId logits, NodeId peaks) const {
  // Shifting before scaling keeps large logits finite.
  NodeId shifted = add(Elementwise{ScalarOp::subtract}, {logits, peaks});
  if (softmax.beta != 1) shifted = add(Elementwise{ScalarOp::multiply}, {shifted, add(scalar(softmax.beta), {})});
  const NodeId exponentials = add(Elementwise{ScalarOp::exp}, {shifted});
  return {softmax.log ? shifted : exponentials, add(Reduce{Reduce::Kind::sum, softmax.axis}, {exponentials})};
}

NodeId SoftmaxStages::normalize(const Terms& terms) const {
  if (softmax.log)
    return add(Elementwise{ScalarOp::subtract}, {terms.values, add(Elementwise{ScalarOp::log}, {terms.sums})});
  const NodeId reciprocals = add(Elementwise{ScalarOp::divide}, {add(scalar(1), {}), terms.sums});
  return add(Elementwise{ScalarOp::multiply}, {terms.values, reciprocals});
}

Graph expand_softmax(const Graph& source, bool keeps_attention) {
  std::vector<bool> stays(source.size());
  if (keeps_attention) {
    for (const Attention& attention : find_attentions(source)) stays[attention.softmax] = true;
  }
  return rewrite(source, [&](Rewriter& graph, const Node& node) -> Replacement {
    const auto* softmax = node.as<Softmax>();
    if (softmax == nullptr || stays[graph.source_id()]) return std::nullopt;
    const auto cast = [&](NodeId id, DataType type) {
      return graph[id].type.data_type == type ? id : graph.add(Cast{type}, {id});
    };
    const SoftmaxStages stages{
        *softmax, [&](Op op, std::vector<NodeId> operands) { return graph.add(std::move(op), std::move(operands)); }};
    const NodeId logits = cast(node.operands[0], DataType::f32);
    return cast(stages.normalize(stages.exponentiate(logits, stages.peak(logits))), node.type.data_type);
  });
}

}  // namespace fusecl::ir
