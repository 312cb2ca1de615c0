#include "graph/mutators/rewrite.h"

#include <algorithm>

#include "utils/shape.h"

namespace fusecl::ir {

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.size());
  for (const Output& output : graph.outputs()) ++uses[output.node];
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (uses[id] == 0) continue;
    for (const NodeId operand : graph[id].operands) ++uses[operand];
  }
  return uses;
}

Graph rewrite(const Graph& source, const Rule& rule) {
  const std::vector<int> uses = count_uses(source);
  Rewriter rewriter;
  for (NodeId id = 0; id < source.size(); ++id) {
    if (uses[id] == 0 && !source[id].is<Input>()) {
      rewriter.replacements_.push_back(kNoNode);
      continue;
    }
    rewriter.in_hand_ = source.renumbered(id, rewriter.replacements_);
    const Node& node = *rewriter.in_hand_;
    rewriter.graph_.layer_name = node.name;
    const Replacement replacement = rule && !node.is<Input>() ? rule(rewriter, node) : std::nullopt;
    const NodeId result = replacement ? *replacement : rewriter.keep();
    if (replacement && rewriter[result].type != node.type) {
      fail<Error>("a mutator turned '{}' from {} into {}", node.name, to_string(node.type),
                  to_string(rewriter[result].type));
    }
    rewriter.uses_[result] += uses[id];
    rewriter.replacements_.push_back(result);
  }
  for (const Output& output : source.outputs())
    rewriter.graph_.add_output(output.name, rewriter.replacement_of(output.node));
  rewriter.graph_.layer_name.clear();
  return std::move(rewriter.graph_);
}

const Tensor* Rewriter::constant(NodeId id) const {
  const auto* constant = graph_[id].as<Constant>();
  return constant != nullptr ? &constant->tensor : nullptr;
}

std::optional<double> Rewriter::uniform_value(NodeId id) const {
  const Tensor* tensor = constant(id);
  if (tensor == nullptr || tensor->size() == 0) return std::nullopt;
  const std::span<const std::byte> bytes = tensor->bytes();
  const std::span<const std::byte> rest = bytes.subspan(size_of(tensor->data_type()));
  if (!std::ranges::equal(rest, bytes.first(rest.size()))) return std::nullopt;
  return tensor->at(0);
}

NodeId Rewriter::keep() {
  uses_.push_back(0);
  return graph_.adopt(in_hand_);
}

NodeId Rewriter::add(Op op, std::vector<NodeId> operands, std::string name) {
  uses_.push_back(0);
  return graph_.add(std::move(op), std::move(operands), std::move(name));
}

NodeId Rewriter::add(ScalarOp op, std::vector<NodeId> operands, std::string name) {
  return add(Elementwise{op}, std::move(operands), std::move(name));
}

NodeId Rewriter::reshape(NodeId id, const Shape& shape) {
  if (graph_[id].type.shape == shape && !graph_[id].type.quantization.per_axis()) return id;
  if (graph_[id].is<Reshape>()) return reshape(graph_[id].operands[0], shape);
  return add(Reshape{shape}, {id});
}

NodeId Rewriter::transpose(NodeId id, const std::vector<int>& order) {
  if (std::ranges::is_sorted(order)) return id;
  if (const auto* before = graph_[id].as<Transpose>())
    return transpose(graph_[id].operands[0], permuted(before->order, order));
  return add(Transpose{order}, {id});
}

}  // namespace fusecl::ir
