#include "graph/mutators/expand_softmax.h"

#include "graph/fusion/attention.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {

Graph expand_softmax(const Graph& source, bool keeps_attention) {
  std::vector<bool> stays(source.size());
  if (keeps_attention) {
    for (const Attention& attention : find_attentions(source)) stays[attention.softmax] = true;
  }
  return rewrite(source, [&](Rewriter& graph, const Node& node) -> Replacement {
    const auto* softmax = node.as<Softmax>();
    if (softmax == nullptr || stays[graph.source_id()]) return std::nullopt;
    const auto scalar = [&](double value) { return graph.add(Constant{Tensor::filled({DataType::f32}, value)}); };
    const auto cast = [&](NodeId id, DataType type) {
      return graph[id].type.data_type == type ? id : graph.add(Cast{type}, {id});
    };

    // Shifting before scaling keeps large logits finite.
    const NodeId logits = cast(node.operands[0], DataType::f32);
    const NodeId peak =
        graph.add(Reduce{softmax->beta < 0 ? Reduce::Kind::min : Reduce::Kind::max, softmax->axis}, {logits});
    NodeId shifted = graph.add(ScalarOp::subtract, {logits, peak});
    if (softmax->beta != 1) shifted = graph.add(ScalarOp::multiply, {shifted, scalar(softmax->beta)});
    const NodeId exponentials = graph.add(ScalarOp::exp, {shifted});
    const NodeId sum = graph.add(Reduce{Reduce::Kind::sum, softmax->axis}, {exponentials});
    const NodeId result =
        softmax->log ? graph.add(ScalarOp::subtract, {shifted, graph.add(ScalarOp::log, {sum})})
                     : graph.add(ScalarOp::multiply, {exponentials, graph.add(ScalarOp::divide, {scalar(1), sum})});
    return cast(result, node.type.data_type);
  });
}

}  // namespace fusecl::ir
