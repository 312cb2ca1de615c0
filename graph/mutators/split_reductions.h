// Long reductions in two levels.
#pragma once

#include "graph/ir.h"

namespace fusecl::ir {

/// Cuts the lines of each very long reduction of floats into parts, reduces those, and then their results. Few lines
/// would otherwise leave most of a device idle, and a long running sum loses precision.
Graph split_long_reductions(const Graph& source, int compute_units, bool is_gpu);

}  // namespace fusecl::ir
