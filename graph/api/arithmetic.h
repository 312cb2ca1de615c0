// Element-wise functions that both front ends need.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// -1, 0 or 1. NaN stays NaN.
Value signum(const Value& x);

/// With the sign of `a`, as C's `fmod` and `%`. That of floats is exact, which a - trunc(a / b) * b is not.
Value truncated_remainder(const Value& a, const Value& b);
/// With the sign of `b`, as Python's `%`.
Value floored_remainder(const Value& a, const Value& b);

}  // namespace fusecl
