// Operators that compute each element from the elements at the same place, under NumPy broadcasting.
#pragma once

#include "graph/ops/common.h"

namespace fusecl::ir {

/// Which operand types a scalar operation takes, and what it gives.
enum class Signature : uint8_t {
  real,        ///< floats of one type, to that type
  numeric,     ///< floats or integers of one type, to that type; integers wrap around
  compare,     ///< two of any one type, to bool
  logical,     ///< bools to bool
  select,      ///< a bool and two of one type, to that type
  fixed_point  ///< i32 to i32
};

// One row for each scalar operation: name, operand count, signature. The device's version is the function of the
// same name in kernels/cl/scalar_ops.cl.
//
// minimum and maximum pass NaN on, and round breaks ties to even. On integers, divide truncates, and both
// divisions give 0 for a divisor of 0. prelu(x, slope) is x >= 0 ? x : x * slope.
// requantize(x, multiplier, shift) is x * multiplier * 2^(shift - 31), rounded twice as LiteRT's reference does:
// after the multiplication with ties upwards, and after a right shift with ties away from zero.
#define FUSECL_SCALAR_OPS(ROW)  \
  ROW(negate, 1, numeric)       \
  ROW(abs, 1, numeric)          \
  ROW(floor, 1, real)           \
  ROW(ceil, 1, real)            \
  ROW(round, 1, real)           \
  ROW(sqrt, 1, real)            \
  ROW(rsqrt, 1, real)           \
  ROW(exp, 1, real)             \
  ROW(expm1, 1, real)           \
  ROW(log, 1, real)             \
  ROW(sin, 1, real)             \
  ROW(cos, 1, real)             \
  ROW(erf, 1, real)             \
  ROW(tanh, 1, real)            \
  ROW(sigmoid, 1, real)         \
  ROW(softplus, 1, real)        \
  ROW(add, 2, numeric)          \
  ROW(subtract, 2, numeric)     \
  ROW(multiply, 2, numeric)     \
  ROW(divide, 2, numeric)       \
  ROW(floor_divide, 2, numeric) \
  ROW(fmod, 2, real)            \
  ROW(minimum, 2, numeric)      \
  ROW(maximum, 2, numeric)      \
  ROW(pow, 2, real)             \
  ROW(prelu, 2, real)           \
  ROW(equal, 2, compare)        \
  ROW(less, 2, compare)         \
  ROW(less_equal, 2, compare)   \
  ROW(logical_not, 1, logical)  \
  ROW(logical_and, 2, logical)  \
  ROW(logical_or, 2, logical)   \
  ROW(select, 3, select)        \
  ROW(requantize, 3, fixed_point)

enum class ScalarOp : uint8_t {
#define FUSECL_ENUMERATOR(name, arity, signature) name,
  FUSECL_SCALAR_OPS(FUSECL_ENUMERATOR)
#undef FUSECL_ENUMERATOR
};

/// Works on stored values: the result has no quantization.
struct Elementwise {
  ScalarOp op;

  std::string_view name() const;
  TensorType infer(Operands operands) const;
  bool operator==(const Elementwise&) const = default;
};

/// Converts stored values and labels them with `quantization`. Floats become integers by truncating and
/// saturating, with NaN as 0; integers narrow by wrapping around; anything but 0 is true.
struct Cast {
  DataType data_type;
  Quantization quantization{};

  static std::string_view name() { return "cast"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Cast&) const = default;
};

}  // namespace fusecl::ir
