// Looking at tensors and at errors.
#pragma once

#include <fusecl/fusecl.h>
#include <gmock/gmock.h>

#include <algorithm>

namespace fusecl {

inline std::vector<double> elements(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (int64_t index = 0; index < tensor.size(); ++index) values[index] = tensor.at(index);
  return values;
}

inline std::vector<double> elements(const Value& x) {
  return elements(constant_value(x).value_or(Tensor()));
}

inline testing::Matcher<std::vector<double>> are(const std::vector<double>& expected, double tolerance = 1e-5) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance), expected);
}

inline bool same_bits(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(a.bytes(), b.bytes());
}

/// The message of the `Error` that `action` throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace fusecl
