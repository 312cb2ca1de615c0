#include "graph/fusion/attention.h"

#include <algorithm>
#include <optional>

namespace fusecl::ir {
namespace {

/// The kernel's vectors run along the queries. With fewer, the scores are no larger than the keys anyway.
constexpr int64_t kLeastQueries = 8;
/// A query and its result are held in private memory.
constexpr int64_t kLargestHead = 256;
constexpr int kLongestScoreExpression = 12;

int64_t rows_of(const Node& matrix) {
  return matrix.type.shape[matrix.type.rank() - 2];
}

class Matcher {
 public:
  explicit Matcher(const Graph& graph)
      : graph_(graph), readers_(graph.readers()), is_output_(graph.output_mask()), taken_(graph.size()) {}

  std::optional<Attention> match(NodeId softmax) {
    const Node& node = graph_[softmax];
    const auto* options = node.as<Softmax>();
    if (options == nullptr || options->log || options->axis != node.type.rank() - 1 || is_output_[softmax])
      return std::nullopt;
    Attention attention{.softmax = softmax, .members = {softmax}};
    if (!find_scores(node.operands[0], kLongestScoreExpression, attention) || !find_product(attention) ||
        !fits(attention)) {
      return std::nullopt;
    }
    taken_[attention.product] = true;
    return attention;
  }

 private:
  bool has_one_reader(NodeId id) const { return readers_[id].size() == 1 && !is_output_[id]; }

  /// Looks for a product behind `id`, through element-wise nodes that nothing else reads.
  bool find_scores(NodeId id, int steps_left, Attention& attention) const {
    const Node& node = graph_[id];
    if (steps_left == 0 || !has_one_reader(id) || taken_[id] ||
        node.type.size() != graph_[attention.softmax].type.size())
      return false;
    const auto leads_to_scores = [&](NodeId operand) { return find_scores(operand, steps_left - 1, attention); };
    if (node.is<MatMul>()) {
      attention.scores = id;
    } else if (!node.is<Elementwise, Cast, Reshape>() || std::ranges::none_of(node.operands, leads_to_scores)) {
      return false;
    }
    attention.members.push_back(id);
    return true;
  }

  /// Steps over select(not(equal(p, p)), 0, p) behind the probabilities `p`.
  NodeId skip_nan_guard(NodeId probabilities, Attention& attention) const {
    if (readers_[probabilities].size() != 2) return probabilities;
    const NodeId is_number = readers_[probabilities][0];
    const NodeId guard = readers_[probabilities][1];
    if (!graph_[guard].is(ScalarOp::select)) return probabilities;
    const std::vector<NodeId>& operands = graph_[guard].operands;
    const auto* zero = graph_[operands[1]].as<Constant>();
    const bool matches = graph_[is_number].is(ScalarOp::equal) &&
                         graph_[is_number].operands == std::vector{probabilities, probabilities} &&
                         graph_[operands[0]].is(ScalarOp::logical_not) &&
                         graph_[operands[0]].operands[0] == is_number && has_one_reader(is_number) &&
                         has_one_reader(operands[0]) && operands[2] == probabilities && zero != nullptr &&
                         zero->tensor.size() == 1 && zero->tensor.at(0) == 0;
    if (!matches) return probabilities;
    attention.zeroes_nan = true;
    attention.members.insert(attention.members.end(), {is_number, operands[0], guard});
    return guard;
  }

  bool find_product(Attention& attention) const {
    for (NodeId id = skip_nan_guard(attention.softmax, attention); has_one_reader(id); id = readers_[id][0]) {
      const Node& reader = graph_[readers_[id][0]];
      attention.members.push_back(readers_[id][0]);
      if (reader.is<MatMul>()) {
        attention.product = readers_[id][0];
        return reader.operands[1] != id;
      }
      if (!reader.is<Reshape, Cast>() || !is_float(reader.type.data_type)) return false;
    }
    return false;
  }

  /// Whether both products see the scores as the same matrices, of sizes that suit the kernel.
  bool fits(const Attention& attention) const {
    const Node& scores = graph_[attention.scores];
    const Node& product = graph_[attention.product];
    const int64_t keys = scores.type.shape.back();
    const Node& values = graph_[product.operands[1]];
    const Node& key_matrix = graph_[scores.operands[1]];
    return is_float(key_matrix.type.data_type) && is_float(values.type.data_type) &&
           graph_[attention.softmax].type.shape.back() == keys && rows_of(values) == keys &&
           rows_of(product) == rows_of(scores) &&
           product.type.size() / product.type.shape.back() == scores.type.size() / keys &&
           rows_of(scores) >= kLeastQueries && std::max(rows_of(key_matrix), product.type.shape.back()) <= kLargestHead;
  }

  const Graph& graph_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<bool> is_output_;
  std::vector<bool> taken_;
};

}  // namespace

std::vector<Attention> find_attentions(const Graph& graph) {
  Matcher matcher(graph);
  std::vector<Attention> attentions;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (std::optional<Attention> attention = matcher.match(id)) attentions.push_back(std::move(*attention));
  }
  return attentions;
}

}  // namespace fusecl::ir
