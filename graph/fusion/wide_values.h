// The values that stay f32 where the tensors between kernels are half.
#pragma once

#include <set>

#include "graph/ir.h"

namespace fusecl::ir {

/// For each node, whether the graph itself shows that half cannot hold it: it comes from a huge constant, as an
/// attention mask does, from wide integers or from a `kept` node, with no product or window in between. An input
/// that is only padded keeps its range too.
std::vector<bool> find_wide_values(const Graph& graph, const std::set<NodeId>& kept);

}  // namespace fusecl::ir
