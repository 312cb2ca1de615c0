#include <cmath>
#include <unordered_map>

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"
#include "graph/reference/reference.h"
#include "utils/shape.h"

namespace fusecl::ir {
namespace {

/// A constant of the form (stored - zero point) * scale. The scale has the rank of the stored values.
struct Dequantized {
  NodeId stored = kNoNode;
  int32_t zero_point = 0;
  NodeId scale = kNoNode;
};

/// Follows each 8-bit constant through its dequantization, up to the nodes that can read it as it is stored.
class WeightTracker {
 public:
  explicit WeightTracker(const Graph& source) : source_(source) {}

  Replacement operator()(Rewriter& graph, const Node& node) {
    const NodeId id = graph.source_id();
    if (source_.is_static(id)) {
      if (const std::optional<Dequantized> weights = follow(graph, node)) tracked_[id] = *weights;
      return std::nullopt;
    }
    if (!node.is<MatMul, Conv, Gather>() || !is_float(node.type.data_type)) return std::nullopt;
    const Dequantized* weights = tracked_operand(graph, node.is<Gather>() ? 0 : 1);
    if (!weights || weights->scale == kNoNode) return std::nullopt;
    return node.is<Gather>() ? gather(graph, node, *weights) : product(graph, node, *weights);
  }

 private:
  const Dequantized* tracked_operand(const Rewriter& graph, size_t slot) const {
    const auto found = tracked_.find(source_[graph.source_id()].operands[slot]);
    return found == tracked_.end() ? nullptr : &found->second;
  }

  /// The zero point of `stored` that every element of the source's node `id` equals, if there is one.
  std::optional<int32_t> as_zero_point(NodeId id, DataType stored) {
    const Tensor values = (evaluated_[id] = reference::evaluate(source_, {id}, evaluated_)[0]);
    const double value = Tensor::filled({stored}, values.at(0)).at(0);
    for (int64_t index = 0; index < values.size(); ++index) {
      if (values.at(index) != value) return std::nullopt;
    }
    return static_cast<int32_t>(value);
  }

  std::optional<Dequantized> follow(Rewriter& graph, const Node& node) {
    if (node.operands.empty() || node.type.size() == 0) return std::nullopt;
    const bool wide = is_float(node.type.data_type) || node.type.data_type == DataType::i32;
    if (node.is<Cast>() && wide && is_8_bit_integer(graph[node.operands[0]].type.data_type)) {
      return Dequantized{node.operands[0]};
    }
    const size_t slot = node.is(ScalarOp::multiply) && !tracked_operand(graph, 0) ? 1 : 0;
    if (!tracked_operand(graph, slot)) return std::nullopt;
    Dequantized weights = *tracked_operand(graph, slot);
    if (node.is<Cast>() && is_float(node.type.data_type)) return weights;
    if (node.is<Transpose, Reshape, Slice>()) return follow_view(graph, node, weights);
    if (weights.scale != kNoNode || node.type.shape != graph.shape(weights.stored)) return std::nullopt;
    if (node.is(ScalarOp::multiply) && is_float(node.type.data_type)) {
      const NodeId scale = node.operands[1 - slot];
      weights.scale = graph.reshape(scale, with_rank(graph.shape(scale), node.type.rank()));
      return weights;
    }
    if (!node.is(ScalarOp::subtract) || weights.zero_point != 0) return std::nullopt;
    const std::optional<int32_t> zero_point =
        as_zero_point(source_[graph.source_id()].operands[1], graph[weights.stored].type.data_type);
    return zero_point ? std::optional(Dequantized{weights.stored, *zero_point}) : std::nullopt;
  }

  static std::optional<Dequantized> follow_view(Rewriter& graph, const Node& view, Dequantized weights) {
    if (weights.scale == kNoNode) return std::nullopt;
    if (graph[weights.scale].type.size() == 1) {
      weights.scale = graph.reshape(weights.scale, Shape(view.type.rank(), 1));
    } else if (view.is<Transpose>()) {
      weights.scale = graph.add(view.op, {weights.scale});
    } else {
      return std::nullopt;
    }
    weights.stored = graph.add(view.op, {weights.stored});
    return weights;
  }

  static NodeId scaled(Rewriter& graph, NodeId values, NodeId scale) {
    return graph.add(ScalarOp::multiply, {values, graph.add(Cast{graph[values].type.data_type}, {scale})});
  }

  static Replacement product(Rewriter& graph, const Node& node, Dequantized weights) {
    // The scale must not vary along the axes that are summed.
    const Shape scale_shape = graph.shape(weights.scale);
    Op op = node.op;
    if (auto* conv = std::get_if<Conv>(&op)) {
      if (element_count(scale_shape) != scale_shape[0]) return std::nullopt;
      weights.scale = graph.reshape(weights.scale, {scale_shape[0]});
      conv->zero_points.rhs = weights.zero_point;
    } else {
      if (scale_shape[scale_shape.size() - 2] != 1) return std::nullopt;
      std::get<MatMul>(op).zero_points.rhs = weights.zero_point;
    }
    return scaled(graph, graph.add(op, {node.operands[0], weights.stored}), weights.scale);
  }

  static Replacement gather(Rewriter& graph, const Node& node, const Dequantized& weights) {
    Shape scale_shape = graph.shape(weights.scale);
    if (scale_shape.size() < 2) return std::nullopt;  // A look-up table is small, and quicker as it is.
    const NodeId indices = node.operands[1];
    const auto along = scale_shape.begin() + node.as<Gather>()->axis;
    NodeId scale = kNoNode;
    if (*along == 1) {
      scale_shape.insert(scale_shape.erase(along), graph.shape(indices).size(), 1);
      scale = graph.reshape(weights.scale, scale_shape);
    } else {
      scale = graph.add(node.op, {weights.scale, indices});
    }
    const NodeId stored = graph.add(Cast{node.type.data_type}, {graph.add(node.op, {weights.stored, indices})});
    const NodeId zero_point = graph.add(Constant{Tensor::filled({node.type.data_type}, weights.zero_point)});
    return scaled(graph, graph.add(ScalarOp::subtract, {stored, zero_point}), scale);
  }

  const Graph& source_;
  /// Both by the source's ids.
  std::unordered_map<NodeId, Dequantized> tracked_;
  std::unordered_map<NodeId, Tensor> evaluated_;
};

}  // namespace

Graph keep_weights_8_bit(const Graph& graph) {
  return rewrite(graph, WeightTracker(graph));
}

}  // namespace fusecl::ir
