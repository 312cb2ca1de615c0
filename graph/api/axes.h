// Small moves of whole axes, for the graph API and the front ends. A negative axis counts from the back.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// Throws unless `x` is [batch, height, width, channels].
void expect_two_spatial_axes(const Value& x);

Value swap_axes(const Value& x, int first, int second);
/// `x` with one more axis, of size 1, which is `axis` of the result.
Value with_new_axis(const Value& x, int64_t axis);
Value reversed(const Value& x, int axis);
/// Neighbouring slices of `x` along `axis`. Throws unless their `sizes` add up to it.
std::vector<Value> split_along(const Value& x, int axis, const Shape& sizes);

}  // namespace fusecl
