#include <unordered_map>

#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"
#include "graph/reference/reference.h"
#include "utils/shape.h"

namespace fusecl::ir {
namespace {

/// The longest sum of 8-bit products that always fits in i32.
constexpr int64_t kMostIntegerTerms = INT32_MAX / (UINT8_MAX * UINT8_MAX);

/// A value of the form (stored - zero point) * scale. The scale has the rank of the stored values.
struct Dequantized {
  NodeId stored = kNoNode;
  int32_t zero_point = 0;
  NodeId scale = kNoNode;
};

/// Follows each 8-bit value through its dequantization, up to the nodes that can read it as it is stored.
class DequantizeTracker {
 public:
  explicit DequantizeTracker(const Graph& source) : source_(source) {}

  Replacement operator()(Rewriter& graph, const Node& node) {
    if (const std::optional<Dequantized> followed = follow(graph, node)) tracked_[graph.source_id()] = *followed;
    if (source_.is_static(graph.source_id()) || !is_float(node.type.data_type)) return std::nullopt;
    if (node.is<MatMul, Conv>() && scaled_operand(graph, 1) != nullptr)
      return product(graph, node, scaled_operand(graph, 0), *scaled_operand(graph, 1));
    if (node.is<Gather>() && scaled_operand(graph, 0) != nullptr) return gather(graph, node, *scaled_operand(graph, 0));
    if (node.is<Pool>() && scaled_operand(graph, 0) != nullptr) return max_pool(graph, node, *scaled_operand(graph, 0));
    return std::nullopt;
  }

 private:
  const Dequantized* tracked_operand(const Rewriter& graph, size_t slot) const {
    const auto found = tracked_.find(source_[graph.source_id()].operands[slot]);
    return found == tracked_.end() ? nullptr : &found->second;
  }

  const Dequantized* scaled_operand(const Rewriter& graph, size_t slot) const {
    const Dequantized* operand = tracked_operand(graph, slot);
    return operand != nullptr && operand->scale != kNoNode ? operand : nullptr;
  }

  /// The zero point of `stored` that every element of the source's node `id` equals, if there is one.
  std::optional<int32_t> as_zero_point(NodeId id, DataType stored) {
    if (!source_.is_static(id)) return std::nullopt;
    const Tensor values = (evaluated_[id] = reference::fold(source_, {id}, evaluated_)[0]);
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
    const size_t slot = node.is(ScalarOp::multiply) && tracked_operand(graph, 0) == nullptr ? 1 : 0;
    if (tracked_operand(graph, slot) == nullptr) return std::nullopt;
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

  static NodeId dequantize(Rewriter& graph, const Dequantized& x, DataType data_type) {
    const NodeId zero_point = graph.add(Constant{Tensor::filled({data_type}, x.zero_point)});
    return scaled(graph, graph.add(ScalarOp::subtract, {graph.add(Cast{data_type}, {x.stored}), zero_point}), x.scale);
  }

  /// `x` is null unless the left side is dequantized too.
  static Replacement product(Rewriter& graph, const Node& node, const Dequantized* x, Dequantized weights) {
    // The scale must not vary along the axes that are summed.
    const Shape scale_shape = graph.shape(weights.scale);
    const Shape& shape = graph.shape(weights.stored);
    if (node.is<Conv>() ? element_count(scale_shape) != scale_shape[0] : scale_shape[scale_shape.size() - 2] != 1)
      return std::nullopt;
    if (node.is<Conv>()) weights.scale = graph.reshape(weights.scale, {scale_shape[0]});
    const int64_t terms = node.is<Conv>() ? element_count(shape) / shape[0] : shape[shape.size() - 2];
    const bool in_integers = x != nullptr && graph[x->scale].type.size() == 1 && terms <= kMostIntegerTerms;
    if (!in_integers && !graph.is_static(weights.stored)) return std::nullopt;

    Op op = node.op;
    ZeroPoints& zero_points = node.is<Conv>() ? std::get<Conv>(op).zero_points : std::get<MatMul>(op).zero_points;
    zero_points = {in_integers ? x->zero_point : 0, weights.zero_point};
    if (!in_integers) return scaled(graph, graph.add(op, {node.operands[0], weights.stored}), weights.scale);
    const NodeId scale = scaled(graph, graph.add(Cast{DataType::f32}, {weights.scale}), graph.reshape(x->scale, {}));
    const NodeId sums = graph.add(Cast{DataType::f32}, {graph.add(op, {x->stored, weights.stored})});
    return graph.add(Cast{node.type.data_type}, {scaled(graph, sums, scale)});
  }

  /// One positive scale keeps the order of the stored values.
  static Replacement max_pool(Rewriter& graph, const Node& node, Dequantized x) {
    const Pool& pool = *node.as<Pool>();
    NodeId scale = x.scale;
    while (graph[scale].is<Reshape>()) scale = graph[scale].operands[0];
    const bool keeps_order = graph[scale].type.size() == 1 && graph.uniform_value(scale).value_or(0) > 0;
    if (pool.kind != Pool::Kind::max || !keeps_order) return std::nullopt;
    x.stored = graph.add(pool, {x.stored});
    return dequantize(graph, x, node.type.data_type);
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
    return dequantize(graph, {graph.add(node.op, {weights.stored, indices}), weights.zero_point, scale},
                      node.type.data_type);
  }

  const Graph& source_;
  /// Both by the source's ids.
  std::unordered_map<NodeId, Dequantized> tracked_;
  std::unordered_map<NodeId, Tensor> evaluated_;
};

}  // namespace

Graph keep_operands_8_bit(const Graph& graph) {
  return rewrite(graph, DequantizeTracker(graph));
}

}  // namespace fusecl::ir
