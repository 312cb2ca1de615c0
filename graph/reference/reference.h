// The host interpreter: plain loops with double accumulation, sharing nothing with the kernels.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "graph/ir.h"

namespace fusecl::reference {

/// The result of `node` on the given operands.
Tensor evaluate(const ir::Node& node, std::span<const Tensor> operands);

/// The values of the nodes `wanted`. Evaluates only what they need, and starts from `known` values where it has them.
std::vector<Tensor> evaluate(const ir::Graph& graph, const std::vector<ir::NodeId>& wanted,
                             const std::unordered_map<ir::NodeId, Tensor>& known = {});

/// The same for nodes that depend on constants alone. Throws `UnsupportedError` at once if that is far more work than
/// the size of those constants explains.
std::vector<Tensor> fold(const ir::Graph& graph, const std::vector<ir::NodeId>& wanted,
                         const std::unordered_map<ir::NodeId, Tensor>& known = {});

/// The outputs of `graph` on `inputs`.
std::vector<Tensor> run(const ir::Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace fusecl::reference
