#include <algorithm>
#include <map>

#include "graph/layers.h"
#include "graph/mutators/mutators.h"
#include "graph/mutators/rewrite.h"

namespace fusecl::ir {
namespace {

/// A product with constant float weights, and the bias behind it if it has one.
struct Projection {
  NodeId product = kNoNode;
  NodeId bias = kNoNode;
  NodeId result = kNoNode;
};

/// Matches only where the result goes to views and products alone: any other reader would lose its place in the
/// epilogue.
std::optional<Projection> match_projection(const Graph& graph, NodeId id,
                                           const std::vector<std::vector<NodeId>>& readers,
                                           const std::vector<bool>& is_output) {
  const Node& node = graph[id];
  if (!node.is<MatMul>() || graph.is_static(id) || !graph.is_static(node.operands[1])) return std::nullopt;
  const TensorType& weights = graph[node.operands[1]].type;
  if (weights.rank() != 2 || !is_float(weights.data_type)) return std::nullopt;
  Projection projection{.product = id, .result = id};
  if (readers[id].size() == 1 && !is_output[id] && graph[readers[id][0]].is(ScalarOp::add)) {
    const Node& sum = graph[readers[id][0]];
    projection = {id, sum.operands[sum.operands[0] == id ? 1 : 0], readers[id][0]};
    const TensorType& bias = graph[projection.bias].type;
    if (!graph.is_static(projection.bias) || sum.type != node.type || bias.rank() == 0 ||
        bias.size() != weights.shape[1] || bias.shape.back() != weights.shape[1]) {
      return std::nullopt;
    }
  }
  const auto only_addresses = [&](NodeId reader) { return graph[reader].is<Reshape, Transpose, Slice, MatMul>(); };
  if (is_output[projection.result] || !std::ranges::all_of(readers[projection.result], only_addresses))
    return std::nullopt;
  return projection;
}

/// Moves the constant sub-expressions to the front, so that the first sibling can read the weights of the last.
Graph with_static_nodes_first(const Graph& graph) {
  Graph result;
  std::vector<NodeId> moved(graph.size());
  for (const bool is_static : {true, false}) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph.is_static(id) == is_static) moved[id] = result.adopt(graph.renumbered(id, moved));
    }
  }
  for (const Output& output : graph.outputs()) result.add_output(output.name, moved[output.node]);
  return result;
}

NodeId add_merged(Rewriter& result, const Graph& graph, NodeId input, const std::vector<Projection>& siblings) {
  std::string name = graph[siblings[0].product].name;
  std::vector<NodeId> weights;
  std::vector<NodeId> biases;
  for (const Projection& sibling : siblings) {
    const Node& product = graph[sibling.product];
    const TensorType row{product.type.data_type, {product.type.shape.back()}};
    name = join_names(name, product.name);
    weights.push_back(result.replacement_of(product.operands[1]));
    biases.push_back(sibling.bias == kNoNode ? result.add(Constant{Tensor(row)})
                                             : result.reshape(result.replacement_of(sibling.bias), row.shape));
  }
  const NodeId sums = result.add(MatMul{}, {result.replacement_of(input), result.add(Concat{1}, weights)}, name);
  return result.add(ScalarOp::add, {sums, result.add(Concat{0}, biases)}, name);
}

}  // namespace

Graph merge_sibling_products(const Graph& graph) {
  const Graph sorted = with_static_nodes_first(rewrite(graph));
  const std::vector<std::vector<NodeId>> readers = sorted.readers();
  const std::vector<bool> is_output = sorted.output_mask();
  struct Family {
    std::vector<Projection> siblings;
    int64_t columns = 0;
    NodeId merged = kNoNode;
  };
  struct Member {
    NodeId input;
    int64_t first_column;
  };
  std::map<NodeId, Family> families;  // by their input
  std::map<NodeId, Member> members;   // by their result
  for (NodeId id = 0; id < sorted.size(); ++id) {
    const std::optional<Projection> projection = match_projection(sorted, id, readers, is_output);
    if (!projection) continue;
    const TensorType& input = sorted[sorted[id].operands[0]].type;
    Family& family = families[sorted[id].operands[0]];
    const int64_t columns = family.columns + sorted[id].type.shape.back();
    if (columns * std::max(input.shape.back(), input.size() / input.shape.back()) > kMaxElements) continue;
    members[projection->result] = {sorted[id].operands[0], family.columns};
    family.siblings.push_back(*projection);
    family.columns = columns;
  }

  return rewrite(sorted, [&](Rewriter& result, const Node& node) -> Replacement {
    const auto member = members.find(result.source_id());
    if (member == members.end()) return std::nullopt;
    const auto [input, first_column] = member->second;
    Family& family = families.at(input);
    if (family.siblings.size() < 2) return std::nullopt;
    if (family.merged == kNoNode) family.merged = add_merged(result, sorted, input, family.siblings);
    Slice columns{Shape(node.type.rank()), Shape(node.type.rank(), 1), node.type.shape};
    columns.begin.back() = first_column;
    return result.add(columns, {family.merged});
  });
}

}  // namespace fusecl::ir
