// From a graph for one item to a graph for several.
#pragma once

#include <fusecl/graph.h>

namespace fusecl {

/// The graph that gives each of `items` items what `single` would give it alone. Each input and output is the items'
/// own, joined along the first axis; scalars become a list. The layers keep their names and share their weights.
Graph with_batch(const Graph& single, int64_t items);

}  // namespace fusecl
