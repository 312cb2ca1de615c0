// The parts of the reductions that the front ends build on.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// The i32 constant 0, 1, 2, ... along `axis`, which broadcasts against `x`.
Value positions_along(const Value& x, int axis);

/// (x - mean) / sqrt(variance + epsilon) over `axes`, in f32 whatever the type of `x`.
Value standardize(const Value& x, const std::vector<int>& axes, float epsilon);

}  // namespace fusecl
