#include "kernels/requantize.h"

#include <algorithm>

#include "utils/data_type.h"

namespace fusecl::kernels {
namespace {

/// Whether `node` is a constant whose elements all lie in [lowest, highest].
bool lies_between(const ir::Node& node, int32_t lowest, int32_t highest) {
  const auto* constant = node.as<ir::Constant>();
  return constant != nullptr && std::ranges::all_of(constant->tensor.data<int32_t>(),
                                                    [&](int32_t value) { return lowest <= value && value <= highest; });
}

/// If the one reader of `id` is `op` with a number as its second operand: moves `id` on to it, and gives that number.
std::optional<double> follow(const Job& job, ir::NodeId& id, ir::ScalarOp op) {
  const std::vector<ir::NodeId>& members = job.task.group.members;
  const auto reads = [&](ir::NodeId member) { return std::ranges::count(job.graph[member].operands, id) > 0; };
  if (std::ranges::count_if(members, reads) != 1) return std::nullopt;
  const ir::NodeId reader = *std::ranges::find_if(members, reads);
  const ir::Node& number = job.graph[job.graph[reader].operands.back()];
  if (!job.graph[reader].is(op) || !ir::is_literal(number)) return std::nullopt;
  id = reader;
  return number.as<ir::Constant>()->tensor.at(0);
}

}  // namespace

std::optional<ShortRequantize> short_requantize(const Job& job, ir::NodeId id) {
  const ir::Node& node = job.graph[id];
  if (!node.is(ir::ScalarOp::requantize) || !lies_between(job.graph[node.operands[1]], 0, INT32_MAX) ||
      !lies_between(job.graph[node.operands[2]], -31, -1)) {
    return std::nullopt;
  }
  const double zero_point = follow(job, id, ir::ScalarOp::add).value_or(0);
  const std::optional<double> lowest = follow(job, id, ir::ScalarOp::maximum);
  // Before a longer shift, 32 bits have no room for it.
  const bool has_room = std::abs(zero_point) <= UINT8_MAX && lies_between(job.graph[node.operands[2]], -22, -1);
  const bool drops_negatives = lowest && *lowest >= zero_point && std::abs(zero_point) <= UINT8_MAX;
  return ShortRequantize{drops_negatives ? "op_requantize_positive" : "op_requantize_down",
                         has_room ? static_cast<int32_t>(zero_point) : 0};
}

bool is_clamped_for(const ir::Graph& graph, const ir::Node& cast) {
  const int32_t lowest = lowest_stored(cast.type.data_type);
  const auto bounds = [&](const ir::Node& node, ir::ScalarOp op) {
    return node.is(op) && node.type.data_type == DataType::i32 &&
           lies_between(graph[node.operands[1]], lowest, lowest + UINT8_MAX);
  };
  const ir::Node& lowered = graph[cast.operands[0]];
  return bounds(lowered, ir::ScalarOp::minimum) && bounds(graph[lowered.operands[0]], ir::ScalarOp::maximum);
}

}  // namespace fusecl::kernels
