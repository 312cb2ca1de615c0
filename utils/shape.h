// Arithmetic on shapes.
#pragma once

#include <fusecl/tensor.h>

#include <optional>

namespace fusecl {

/// The product of dimensions [first, last).
int64_t element_count(const Shape& shape, int first, int last);

/// The shape that both broadcast to under NumPy's rules, if there is one.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);

/// `axis` counted from the front; a negative one counts from the back. Throws if `shape` has no such axis.
int resolve_axis(int64_t axis, const Shape& shape);

}  // namespace fusecl
