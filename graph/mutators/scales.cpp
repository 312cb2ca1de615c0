#include <algorithm>
#include <cmath>

#include "graph/layers.h"
#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"
#include "utils/shape.h"

namespace fusecl::ir {
namespace {

/// A node that applies a constant to a value of its own shape: x + c, c + x, x - c, x * c, c * x or x / c.
struct ConstantStep {
  NodeId value;
  NodeId constant;
  ScalarOp op;

  bool scales() const { return op == ScalarOp::multiply || op == ScalarOp::divide; }
};

/// Matches steps on floats whose constant has one element, or one for each channel.
std::optional<ConstantStep> match_step(const Rewriter& graph, const Node& node) {
  const bool commutes = node.is(ScalarOp::add) || node.is(ScalarOp::multiply);
  if (!commutes && !node.is(ScalarOp::subtract) && !node.is(ScalarOp::divide)) return std::nullopt;
  const size_t slot = commutes && graph.is_static(node.operands[0]) ? 0 : 1;
  const ConstantStep step{node.operands[1 - slot], node.operands[slot], node.as<Elementwise>()->op};
  const TensorType& constant = graph[step.constant].type;
  const bool fits = is_float(node.type.data_type) && graph.is_static(step.constant) &&
                    graph.shape(step.value) == node.type.shape && graph.has_one_use(step.value) &&
                    (constant.shape.empty() || constant.size() == constant.shape.back());
  return fits ? std::optional(step) : std::nullopt;
}

/// Scaling by infinity, or dividing by 0, does not distribute over a sum.
bool distributes(const Rewriter& graph, const ConstantStep& step) {
  const Tensor* factors = graph.constant(step.constant);
  for (int64_t index = 0; factors != nullptr && index < factors->size(); ++index) {
    if (!std::isfinite(step.op == ScalarOp::divide ? 1 / factors->at(index) : factors->at(index))) return false;
  }
  return factors != nullptr;
}

Replacement fold_channel_scale(Rewriter& graph, const Node& node) {
  const std::optional<ConstantStep> step = match_step(graph, node);
  if (!step) return std::nullopt;
  std::optional<ConstantStep> bias = match_step(graph, graph[step->value]);
  if (bias && bias->op != ScalarOp::add) bias.reset();
  const Node& product = graph[bias ? bias->value : step->value];
  if (!product.is<Conv, MatMul>()) return std::nullopt;
  const std::string name = join_names(product.name, node.name);
  const int64_t count = graph[step->constant].type.size();

  NodeId weights = product.operands[1];
  if (step->scales()) {
    const TensorType& type = graph[weights].type;
    // A lone number costs nothing in an epilogue, whereas folding it would copy the weights.
    if (count == 1 || !graph.is_static(weights) || !is_float(type.data_type) || !distributes(graph, *step))
      return std::nullopt;
    const Shape along_outputs = along_axis(count, product.is<Conv>() ? 0 : type.rank() - 1, type.rank());
    weights = graph.add(step->op, {weights, graph.reshape(step->constant, along_outputs)});
  } else if (!bias && step->op == ScalarOp::add) {
    return std::nullopt;  // This is the bias.
  }
  const NodeId sums = graph.add(product.op, {product.operands[0], weights}, name);
  if (step->scales() && !bias) return sums;
  const NodeId shift =
      bias ? graph.add(step->op, {bias->constant, step->constant}) : graph.add(ScalarOp::negate, {step->constant});
  return graph.add(ScalarOp::add, {sums, shift}, name);
}

/// The node `id` without a constant factor that lies behind its views. The factor is multiplied into `scale`.
NodeId without_scale(Rewriter& graph, NodeId id, double& scale) {
  std::vector<NodeId> views;
  NodeId below = id;
  for (; graph.has_one_use(below) && graph[below].is<Reshape, Transpose>(); below = graph[below].operands[0]) {
    views.push_back(below);
  }
  const Node& node = graph[below];
  const bool divides = node.is(ScalarOp::divide);
  if (!graph.has_one_use(below) || !(divides || node.is(ScalarOp::multiply))) return id;
  const size_t slot = !divides && graph.is_static(node.operands[0]) ? 0 : 1;
  const double factor = graph.uniform_value(node.operands[slot]).value_or(0);
  NodeId unscaled = node.operands[1 - slot];
  if (!std::isnormal(factor) || graph.shape(unscaled) != node.type.shape) return id;
  scale *= divides ? 1 / factor : factor;
  std::ranges::reverse(views);
  for (const NodeId view : views) unscaled = graph.add(graph[view].op, {unscaled}, graph[view].name);
  return unscaled;
}

Replacement move_scales_behind(Rewriter& graph, const Node& node) {
  if (!node.is<MatMul>() || !is_float(graph[node.operands[1]].type.data_type) || graph.is_static(node.operands[1]))
    return std::nullopt;
  double scale = 1;
  const std::vector operands{without_scale(graph, node.operands[0], scale),
                             without_scale(graph, node.operands[1], scale)};
  const Tensor factor = Tensor::filled({node.type.data_type}, scale);
  // Far from 1, the scale may be what keeps the sums in range.
  if (operands == node.operands || std::abs(std::log2(std::abs(scale))) > 6) return std::nullopt;
  return graph.add(ScalarOp::multiply, {graph.add(node.op, operands), graph.add(Constant{factor})});
}

}  // namespace

Graph fold_channel_scales(const Graph& graph) {
  return rewrite(graph, fold_channel_scale);
}

Graph move_scales_behind_products(const Graph& graph) {
  return rewrite(graph, move_scales_behind);
}

}  // namespace fusecl::ir
