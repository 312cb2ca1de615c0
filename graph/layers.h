// The names of layers: joining them, and finding the nodes of those that a user gives.
#pragma once

#include <set>

#include "graph/ir.h"

namespace fusecl::ir {

/// The name of a layer that has taken in another, as in "conv + bn".
std::string join_names(const std::string& host, const std::string& folded);

/// The nodes of `graph`, which the mutators made from `written`, that belong to the layers `names`. A name may be as a
/// terminal shows it, and "conv + bn" stands for both. Throws `InvalidError` for one that `written` does not have.
std::set<NodeId> find_layers(const Graph& graph, const Graph& written, const std::vector<std::string>& names);

}  // namespace fusecl::ir
