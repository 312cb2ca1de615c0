#include "graph/reference/numbers.h"

#include <algorithm>
#include <cmath>

#include "utils/data_type.h"

namespace fusecl::reference {
namespace {

using ir::ScalarOp;

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_same_v<To, double>) {
    return to_double(value);
  } else {
    return from_double<To>(to_double(value));
  }
}

int64_t wrapping(uint64_t bits) {
  return static_cast<int64_t>(bits);
}

int64_t divide(int64_t a, int64_t b) {
  if (b == -1) return wrapping(-static_cast<uint64_t>(a));
  return b == 0 ? 0 : a / b;
}

int64_t floor_divide(int64_t a, int64_t b) {
  const bool inexact = b != 0 && b != -1 && a % b != 0;
  return divide(a, b) - (inexact && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t requantize(int64_t x, int64_t multiplier, int64_t shift) {
  const int64_t left = std::clamp<int64_t>(shift, 0, 31);
  const int64_t right = std::clamp<int64_t>(-shift, 0, 62);
  const int64_t product = static_cast<int32_t>(x << left) * multiplier;
  const int64_t high = std::min<int64_t>((product + (int64_t{1} << 30)) >> 31, INT32_MAX);
  const int64_t magnitude = (std::abs(high) + (int64_t{1} << right >> 1)) >> right;
  return high < 0 ? -magnitude : magnitude;
}

/// The operations that read the same for both wide types.
template <class Wide>
Wide compare_or_select(ScalarOp op, Wide a, Wide b, Wide c) {
  switch (op) {
    case ScalarOp::equal:
      return a == b;
    case ScalarOp::less:
      return a < b;
    case ScalarOp::less_equal:
      return a <= b;
    case ScalarOp::select:
      return a != 0 ? b : c;
    default:
      fail("{} has no reference for this type", ir::Elementwise{op}.name());
  }
}

}  // namespace

template <class Wide>
std::vector<Wide> widen(const Tensor& tensor) {
  std::vector<Wide> values(tensor.size());
  with_element_type(tensor.data_type(), [&]<class T>(T) {
    std::ranges::transform(tensor.data<T>(), values.begin(), [](T value) { return convert<Wide>(value); });
  });
  return values;
}

template <class Wide>
Tensor narrow(const std::vector<Wide>& values, const TensorType& type) {
  Tensor tensor(type);
  with_element_type(type.data_type, [&]<class T>(T) {
    std::ranges::transform(values, tensor.data<T>().begin(), [](Wide value) { return convert<T>(value); });
  });
  return tensor;
}

template <class Wide>
Wide identity_of(ScalarOp op, DataType type) {
  if (op == ScalarOp::add || op == ScalarOp::multiply) return op == ScalarOp::multiply;
  return widen<Wide>(Tensor::filled({type}, op == ScalarOp::minimum ? HUGE_VAL : -HUGE_VAL))[0];
}

template std::vector<double> widen(const Tensor&);
template std::vector<int64_t> widen(const Tensor&);
template Tensor narrow(const std::vector<double>&, const TensorType&);
template Tensor narrow(const std::vector<int64_t>&, const TensorType&);
template double identity_of(ScalarOp, DataType);
template int64_t identity_of(ScalarOp, DataType);

double apply(ScalarOp op, double a, double b, double c) {
  switch (op) {
    case ScalarOp::negate:
      return -a;
    case ScalarOp::abs:
      return std::abs(a);
    case ScalarOp::floor:
      return std::floor(a);
    case ScalarOp::ceil:
      return std::ceil(a);
    case ScalarOp::round:
      return std::nearbyint(a);
    case ScalarOp::sqrt:
      return std::sqrt(a);
    case ScalarOp::rsqrt:
      return 1 / std::sqrt(a);
    case ScalarOp::exp:
      return std::exp(a);
    case ScalarOp::expm1:
      return std::expm1(a);
    case ScalarOp::log:
      return std::log(a);
    case ScalarOp::sin:
      return std::sin(a);
    case ScalarOp::cos:
      return std::cos(a);
    case ScalarOp::erf:
      return std::erf(a);
    case ScalarOp::tanh:
      return std::tanh(a);
    case ScalarOp::sigmoid:
      return 1 / (1 + std::exp(-a));
    case ScalarOp::softplus:
      return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
    case ScalarOp::add:
      return a + b;
    case ScalarOp::subtract:
      return a - b;
    case ScalarOp::multiply:
      return a * b;
    case ScalarOp::divide:
      return a / b;
    // The quotient is an f32 before it is floored: 1 / 0.1F is 10, though it lies just below in double.
    case ScalarOp::floor_divide:
      return std::floor(static_cast<float>(a / b));
    case ScalarOp::fmod:
      return std::fmod(a, b);
    case ScalarOp::minimum:
      return a < b || std::isnan(a) ? a : b;
    case ScalarOp::maximum:
      return a > b || std::isnan(a) ? a : b;
    case ScalarOp::pow:
      return std::pow(a, b);
    case ScalarOp::prelu:
      return a >= 0 ? a : a * b;
    default:
      return compare_or_select(op, a, b, c);
  }
}

int64_t apply(ScalarOp op, int64_t a, int64_t b, int64_t c) {
  const auto a_bits = static_cast<uint64_t>(a);
  const auto b_bits = static_cast<uint64_t>(b);
  switch (op) {
    case ScalarOp::negate:
      return wrapping(-a_bits);
    case ScalarOp::abs:
      return a < 0 ? wrapping(-a_bits) : a;
    case ScalarOp::add:
      return wrapping(a_bits + b_bits);
    case ScalarOp::subtract:
      return wrapping(a_bits - b_bits);
    case ScalarOp::multiply:
      return wrapping(a_bits * b_bits);
    case ScalarOp::divide:
      return divide(a, b);
    case ScalarOp::floor_divide:
      return floor_divide(a, b);
    case ScalarOp::minimum:
      return std::min(a, b);
    case ScalarOp::maximum:
      return std::max(a, b);
    case ScalarOp::logical_not:
      return 1 - a;
    case ScalarOp::logical_and:
      return a & b;
    case ScalarOp::logical_or:
      return a | b;
    case ScalarOp::requantize:
      return requantize(a, b, c);
    default:
      return compare_or_select(op, a, b, c);
  }
}

}  // namespace fusecl::reference
