#include "graph/reference/reference.h"

#include <algorithm>
#include <map>

#include "graph/limits.h"
#include "graph/reference/operators.h"
#include "utils/file.h"
#include "utils/text.h"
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

/// About the time that `node` takes, in that of writing one element.
double work_of(const ir::Graph& graph, const ir::Node& node) {
  constexpr double kTermsForOne = 16;
  const auto operand = [&](size_t index) -> const TensorType& { return graph[node.operands[index]].type; };
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  double terms = 0;
  if (node.is<ir::MatMul>()) terms = real(operand(0).shape.back());
  if (const auto* conv = node.as<ir::Conv>())
    terms = real(most_cells_in_bounds(operand(0).shape, conv->window) * operand(1).shape.back());
  if (node.is<ir::Resample>()) terms = real(operand(1).shape[1] * operand(3).shape[1]);
  if (node.is<ir::TopK>()) terms = real(operand(0).shape.back());
  // A pool's cells are not summed in vectors, so each takes as long as an element.
  if (const auto* pool = node.as<ir::Pool>())
    terms = kTermsForOne * real(most_cells_in_bounds(operand(0).shape, pool->window));
  return node.is<ir::Reshape>() ? 0 : real(node.type.size()) * std::max(terms / kTermsForOne, 1.0);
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

std::vector<Tensor> fold(const ir::Graph& graph, const std::vector<ir::NodeId>& wanted,
                         const std::unordered_map<ir::NodeId, Tensor>& known) {
  // Weights that are really there may be converted, scaled and merged, however large they are.
  constexpr double kPassesOverWeights = 16;
  double work = 0;
  const ir::Node* dearest = nullptr;
  for (const auto& [id, count] : count_uses(graph, wanted, known)) {
    const ir::Node& node = graph[id];
    const auto* constant = node.as<ir::Constant>();
    if (constant != nullptr && constant->is_table) continue;
    const bool is_given = constant != nullptr || known.contains(id);
    work += is_given ? -kPassesOverWeights * static_cast<double>(node.type.size()) : work_of(graph, node);
    if (!is_given && (dearest == nullptr || work_of(graph, node) > work_of(graph, *dearest))) dearest = &node;
  }
  if (dearest != nullptr && work > kMaxComputedElements) {
    fail<UnsupportedError>("working out constants such as '{}' {} is past the limit of {} elements",
                           printable(dearest->name), to_string(dearest->type), kMaxComputedElements);
  }
  return evaluate(graph, wanted, known);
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
