#include "graph/fusion/wide_values.h"

#include <algorithm>
#include <cmath>

#include "graph/fusion/view.h"
#include "utils/data_type.h"
#include "utils/weights.h"

namespace fusecl::ir {
namespace {

bool overflows_half(double value) {
  return std::isfinite(value) && std::abs(value) > kLargestHalf;
}

}  // namespace

std::vector<bool> find_wide_values(const Graph& graph, const std::set<NodeId>& kept) {
  std::vector<bool> is_wide(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const DataType type = node.type.data_type;
    if (type != DataType::f32) {
      is_wide[id] = type == DataType::i32 || type == DataType::i64;
    } else if (kept.contains(id)) {
      is_wide[id] = true;
    } else if (const auto* constant = node.as<Constant>()) {
      const Tensor values = aligned(constant->tensor);
      is_wide[id] = std::ranges::any_of(values.data<float>(), overflows_half);
    } else if (node.is<Gather>() || node.is(ScalarOp::minimum) || node.is(ScalarOp::maximum)) {
      is_wide[id] = is_wide[node.operands[0]];  // Neither an index nor a bound widens it.
    } else if (node.is<Elementwise, Cast, Concat>() || is_view(node)) {
      is_wide[id] = std::ranges::any_of(node.operands, [&](NodeId operand) { return is_wide[operand]; }) ||
                    (node.is<Pad>() && (overflows_half(node.as<Pad>()->fill) || graph[node.operands[0]].is<Input>()));
    }
  }
  return is_wide;
}

}  // namespace fusecl::ir
