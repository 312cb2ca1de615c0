// Small moves of whole axes, for the graph API and the front ends. A negative axis counts from the back.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// Throws unless `x` is [batch, height, width, channels].
void expect_two_spatial_axes(const Value& x);

/// For each axis of `x`, whether it is among `axes`.
std::vector<bool> axis_mask(const Value& x, const std::vector<int>& axes);

Value swap_axes(const Value& x, int first, int second);
/// `x` with one more axis, of size 1, which is `axis` of the result.
Value with_new_axis(const Value& x, int64_t axis);
/// `x` without `axes`. Throws unless each has size 1.
Value without_axes(const Value& x, const std::vector<int>& axes);
/// The same for `listed` axes, or with none for all those of size 1.
Value squeezed(const Value& x, const std::vector<int>& listed);
Value reversed(const Value& x, int axis);
/// Neighbouring slices of `x` along `axis`. Throws unless their `sizes` add up to it.
std::vector<Value> split_along(const Value& x, int axis, const Shape& sizes);

}  // namespace fusecl
