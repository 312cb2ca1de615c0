// Softmax in primitives.
#pragma once

#include "graph/ir.h"

namespace fusecl::ir {

/// Spells each softmax out in its three stages: the row's maximum, the shifted exponentials with their sum, and the
/// normalisation. Fusion makes one kernel of them again, together with the element-wise nodes around them.
/// With `keeps_attention`, those that the attention kernel takes stay as they are.
Graph expand_softmax(const Graph& graph, bool keeps_attention = false);

}  // namespace fusecl::ir
