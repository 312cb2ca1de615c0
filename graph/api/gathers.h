// Picking single elements by their coordinates, for the graph API and the front ends.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// The i32 constant 0, 1, 2, ... laid out in `shape`.
Value counting(const Graph& graph, const Shape& shape);
/// The same along `axis`, so that it broadcasts against `x`.
Value positions_along(const Value& x, int axis);

/// The slices of `x` whose coordinates lie along the last axis of `indices`, and count as for `gather`. The two share
/// their first `batch_axes` axes, which the coordinates leave out.
Value gather_by_coordinates(const Value& x, const Value& indices, int64_t batch_axes = 0);

}  // namespace fusecl
