// The parts of the operators along axes that the front ends build on.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// The axes of `x` from `first` on.
std::vector<int> axes_from(int first, const Value& x);

/// (x - mean) / sqrt(variance + epsilon) over `axes`, in f32 whatever the type of `x`.
Value standardize(const Value& x, const std::vector<int>& axes, float epsilon);

struct CumulativeOptions {
  /// Whether a sum leaves out the element at its own place.
  bool exclusive = false;
  /// Whether the sums run from the back.
  bool backwards = false;
};

Value cumulative_sum_with(Value x, int axis, const CumulativeOptions& options);

}  // namespace fusecl
