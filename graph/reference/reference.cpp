#include "graph/reference/reference.h"

#include <algorithm>
#include <map>

#include "graph/reference/operators.h"
#include "utils/file.h"
#include "utils/weights.h"

namespace fusecl::reference {
namespace {

Tensor compute(const ir::Input& /*op*/, Tensors /*operands*/, const TensorType& type) {
  fail("no value was given for an input of {}", to_string(type));
}

Tensor compute(const ir::Constant& op, Tensors /*operands*/, const TensorType& /*type*/) {
  return op.tensor;
}

/// The nodes that `wanted` need, each with the number of times it will be read. Looks at no other node.
std::map<ir::NodeId, int> count_uses(const ir::Graph& graph, std::vector<ir::NodeId> wanted,
                                     const std::unordered_map<ir::NodeId, Tensor>& known) {
  std::map<ir::NodeId, int> uses;
  while (!wanted.empty()) {
    const ir::NodeId id = wanted.back();
    wanted.pop_back();
    if (++uses[id] == 1 && !known.contains(id)) {
      wanted.insert(wanted.end(), graph[id].operands.begin(), graph[id].operands.end());
    }
  }
  return uses;
}

}  // namespace

Tensor evaluate(const ir::Node& node, std::span<const Tensor> operands) {
  if (node.type.size() == 0) return Tensor(node.type);
  std::vector<Tensor> readable(operands.begin(), operands.end());
  if (!node.is<ir::Reshape>()) std::ranges::transform(operands, readable.begin(), aligned);
  Tensor result = std::visit([&](const auto& op) { return compute(op, readable, node.type); }, node.op);
  // Weights that have been folded into others are seldom read again.
  for (const Tensor& operand : operands) release_pages(operand.owner());
  return result;
}

std::vector<Tensor> evaluate(const ir::Graph& graph, const std::vector<ir::NodeId>& wanted,
                             const std::unordered_map<ir::NodeId, Tensor>& known) {
  std::map<ir::NodeId, int> uses = count_uses(graph, wanted, known);
  std::unordered_map<ir::NodeId, Tensor> values;
  const auto take = [&](const std::vector<ir::NodeId>& ids) {
    std::vector<Tensor> taken;
    for (const ir::NodeId id : ids) {
      taken.push_back(values.at(id));
      if (--uses.at(id) == 0) values.erase(id);
    }
    return taken;
  };
  for (const auto& [id, count] : uses) {
    const auto given = known.find(id);
    values[id] = given != known.end() ? given->second : evaluate(graph[id], take(graph[id].operands));
  }
  return take(wanted);
}

std::vector<Tensor> run(const ir::Graph& graph, const std::vector<Tensor>& inputs) {
  if (inputs.size() != graph.inputs().size())
    fail("the graph takes {} inputs, not {}", graph.inputs().size(), inputs.size());
  std::unordered_map<ir::NodeId, Tensor> known;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ir::Node& node = graph[graph.inputs()[index]];
    if (inputs[index].data_type() != node.type.data_type || inputs[index].shape() != node.type.shape) {
      fail("the input '{}' must be {}, not {}", node.name, to_string(node.type), to_string(inputs[index].type()));
    }
    known[graph.inputs()[index]] = inputs[index].with_quantization(node.type.quantization);
  }
  std::vector<ir::NodeId> outputs;
  for (const ir::Output& output : graph.outputs()) outputs.push_back(output.node);
  std::vector<Tensor> results = evaluate(graph, outputs, known);
  std::ranges::transform(results, results.begin(), aligned);
  return results;
}

}  // namespace fusecl::reference
