// The mutators that rewrite a graph into an equal, cheaper one. Fusion comes after them.
#pragma once

#include "graph/ir.h"

namespace fusecl::ir {

/// The least that a graph needs before it can be planned: no dead nodes, and no node that computes on constants or
/// empty tensors alone. Transposes, slices and broadcasts of constants may stay, as addressing. Inputs always stay.
Graph canonicalize(const Graph& graph);

/// `canonicalize`, and every rewrite that saves work.
Graph simplify(const Graph& graph);

}  // namespace fusecl::ir
