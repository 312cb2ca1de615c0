// From a run-time `DataType` to a C++ type.
#pragma once

#include <fusecl/tensor.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fusecl {

inline constexpr float kLargestHalf = 65504;

/// Calls `function` with a zero of the C++ type that stores `type`.
template <class Function>
decltype(auto) with_element_type(DataType type, Function&& function) {
  switch (type) {
    case DataType::f16:
      return function(Half{});
    case DataType::i8:
      return function(int8_t{});
    case DataType::u8:
      return function(uint8_t{});
    case DataType::i32:
      return function(int32_t{});
    case DataType::i64:
      return function(int64_t{});
    case DataType::boolean:
      return function(bool{});
    case DataType::f32:
      break;
  }
  return function(float{});
}

template <class T>
double to_double(T value) {
  if constexpr (std::is_same_v<T, Half>) {
    return static_cast<float>(value);
  } else {
    return static_cast<double>(value);
  }
}

/// Integer types truncate and saturate, and take NaN as 0.
template <class T>
T from_double(double value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    return static_cast<T>(std::max(value, static_cast<double>(Limits::min())));
  } else {
    return T(static_cast<float>(value));
  }
}

/// The first of the 256 values of an 8-bit integer type.
inline int32_t lowest_stored(DataType type) {
  return type == DataType::i8 ? INT8_MIN : 0;
}

/// Throws `InvalidError` unless `zero_point` is a value of the 8-bit `type`, or 0 for floats.
void check_zero_point(DataType type, double zero_point);

/// What a tensor of `type`, with at most one scale, stores for a real number. `from_double` then saturates it.
inline double nearest_stored_value(double real, const TensorType& type) {
  if (is_float(type.data_type)) return real;
  if (type.quantization.empty()) return std::round(real);
  return std::round(real / type.quantization.scales.front()) + type.quantization.zero_points.at(0);
}

/// The type in which sums of `type` are kept: f32 for floats, and at least i32 for integers.
inline DataType accumulator_type(DataType type) {
  if (is_float(type)) return DataType::f32;
  return type == DataType::i64 ? DataType::i64 : DataType::i32;
}

}  // namespace fusecl
