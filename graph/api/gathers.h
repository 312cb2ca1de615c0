// Picking single elements by their coordinates, for the graph API and the front ends.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// The i32 constant 0, 1, 2, ... laid out in `shape`.
Value counting(Graph graph, const Shape& shape);
/// The same along `axis`, so that it broadcasts against `x`.
Value positions_along(const Value& x, int axis);

/// x[coordinates[0], coordinates[1], ...], with coordinates that broadcast, and that count as for `gather`.
Value gather_at(const Value& x, const std::vector<Value>& coordinates);

}  // namespace fusecl
