// The parts of the operators along axes that the front ends build on.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// The i32 constant 0, 1, 2, ... along `axis`, which broadcasts against `x`.
Value positions_along(const Value& x, int axis);

/// The axes of `x` from `first` on.
std::vector<int> axes_from(int first, const Value& x);

/// x[coordinates[0], coordinates[1], ...], with coordinates that broadcast, and that count as for `gather`.
Value gather_at(const Value& x, const std::vector<Value>& coordinates);

/// (x - mean) / sqrt(variance + epsilon) over `axes`, in f32 whatever the type of `x`.
Value standardize(const Value& x, const std::vector<int>& axes, float epsilon);

}  // namespace fusecl
