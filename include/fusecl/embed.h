// One graph as a part of another.
#pragma once

#include <fusecl/graph.h>

namespace fusecl {

/// Appends the nodes of `part` to `graph`, with `inputs` standing for its inputs, and returns its outputs. The layers
/// keep their names and share their weights. This puts nodes in front of a loaded model or behind it, and they fuse
/// with its own. Throws `InvalidError`, naming the input, unless each value has exactly that input's type.
std::vector<Value> embed(const Graph& graph, const Graph& part, const std::vector<Value>& inputs);

}  // namespace fusecl
