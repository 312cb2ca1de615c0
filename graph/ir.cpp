#include "graph/ir.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "graph/limits.h"
#include "graph/operator_error.h"

namespace fusecl::ir {
namespace {

/// Only what may be an attention's scores can have more than `kMaxElements`: a product's result, as far as element-wise
/// nodes and a softmax take it on its way to another product. Fusion then finds out whether it is.
void check_sizes(const Op& op, Operands operands, const TensorType& result) {
  const bool is_product = std::holds_alternative<MatMul>(op);
  const bool passes_scores = std::holds_alternative<Elementwise>(op) || std::holds_alternative<Cast>(op) ||
                             std::holds_alternative<Reshape>(op) || std::holds_alternative<Softmax>(op);
  bool may_be_scores = is_product;
  for (const TensorType& operand : operands) {
    if (!is_product && !passes_scores) static_cast<void>(element_count(operand.shape));
    may_be_scores |= operand.size() > kMaxElements;
  }
  static_cast<void>(may_be_scores ? result.size() : element_count(result.shape));
}

void check_quantization(const TensorType& type) {
  const Quantization& quantization = type.quantization;
  if (quantization.zero_points.size() != quantization.scales.size()) fail("each scale needs one zero point");
  if (quantization.empty()) return;
  if (is_float(type.data_type)) fail("floats cannot be quantized");
  if (!std::ranges::all_of(quantization.scales, [](float scale) { return std::isfinite(scale) && scale >= 0; })) {
    fail("scales must be finite and not negative");
  }
  if (!quantization.per_axis()) return;
  expect_axis(type, quantization.axis);
  if (std::ssize(quantization.scales) != type.shape[quantization.axis]) {
    fail("{} scales do not fit axis {} of {}", quantization.scales.size(), quantization.axis, to_string(type.shape));
  }
}

/// The type of `op` on `operands`, which must all come before the node `position`.
TensorType infer(const Graph& graph, NodeId position, const Op& op, const std::vector<NodeId>& operands) {
  std::vector<TensorType> types;
  types.reserve(operands.size());
  for (const NodeId operand : operands) {
    if (operand < 0 || operand >= position) fail("{}: an operand is not defined before its reader", name_of(op));
    types.push_back(graph[operand].type);
  }
  const auto describe = [&] { return describe_call(name_of(op), types); };
  return naming_errors(describe, [&] {
    TensorType type = std::visit([&](const auto& typed) { return typed.infer(types); }, op);
    check_sizes(op, types, type);
    check_quantization(type);
    return type;
  });
}

}  // namespace

std::string_view name_of(const Op& op) {
  return std::visit([](const auto& typed) { return typed.name(); }, op);
}

std::string describe_call(std::string_view name, Operands operands) {
  std::string listed;
  for (const TensorType& type : operands) listed += (listed.empty() ? "" : ", ") + to_string(type);
  return fmt::format("{}({})", name, listed);
}

NodeId Graph::add(Op op, std::vector<NodeId> operands, std::string name) {
  TensorType type = infer(*this, size(), op, operands);
  if (name.empty()) name = layer_name.empty() ? fmt::format("{}_{}", name_of(op), size()) : layer_name;
  return adopt(std::make_shared<Node>(Node{std::move(op), std::move(operands), std::move(type), std::move(name)}));
}

NodeId Graph::adopt(SharedNode node) {
  const NodeId id = size();
  if (id == kMaxNodes) fail<UnsupportedError>("the graph is past the limit of {} nodes", kMaxNodes);
  if (node->is<Input>()) inputs_.push_back(id);
  is_static_.push_back(!node->is<Input>() &&
                       std::ranges::all_of(node->operands, [&](NodeId operand) { return is_static(operand); }));
  nodes_.push_back(std::move(node));
  return id;
}

SharedNode Graph::renumbered(NodeId id, std::span<const NodeId> new_ids) const {
  const SharedNode& node = nodes_[id];
  if (std::ranges::all_of(node->operands, [&](NodeId operand) { return new_ids[operand] == operand; })) return node;
  const auto copy = std::make_shared<Node>(*node);
  for (NodeId& operand : copy->operands) operand = new_ids[operand];
  return copy;
}

void Graph::add_output(std::string name, NodeId node) {
  outputs_.push_back({std::move(name), node});
}

std::vector<std::vector<NodeId>> Graph::readers() const {
  std::vector<std::vector<NodeId>> readers(nodes_.size());
  for (NodeId id = 0; id < size(); ++id) {
    for (const NodeId operand : nodes_[id]->operands) {
      if (readers[operand].empty() || readers[operand].back() != id) readers[operand].push_back(id);
    }
  }
  return readers;
}

std::vector<bool> Graph::output_mask() const {
  std::vector<bool> mask(nodes_.size());
  for (const Output& output : outputs_) mask[output.node] = true;
  return mask;
}

void verify(const Graph& graph) {
  if (graph.outputs().empty()) fail("the graph has no output");
  for (const Output& output : graph.outputs()) {
    if (output.node < 0 || output.node >= graph.size()) fail("the output '{}' is no node of the graph", output.name);
  }
  std::set<std::string_view> input_names;
  for (const NodeId input : graph.inputs()) {
    if (!input_names.insert(graph[input].name).second) fail("two inputs are named '{}'", graph[input].name);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (infer(graph, id, node.op, node.operands) != node.type) fail("'{}' no longer has its inferred type", node.name);
  }
}

}  // namespace fusecl::ir
