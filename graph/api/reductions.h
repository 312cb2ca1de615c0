// The parts of the operators along axes that the front ends build on.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// The axes of `x` from `first` on.
std::vector<int> axes_from(int first, const Value& x);

/// (x - mean) / sqrt(variance + epsilon) over `axes`, in f32 whatever the type of `x`.
Value standardize(const Value& x, const std::vector<int>& axes, float epsilon);

}  // namespace fusecl
