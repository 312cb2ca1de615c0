// What the tests of the graph share.
#pragma once

#include <fusecl/fusecl.h>
#include <gmock/gmock.h>

#include <numeric>

namespace fusecl {

/// Builds on constants, so that any value can be evaluated at once.
class ConstantGraph : public testing::Test {
 protected:
  template <class T = float>
  Value tensor(const Shape& shape, const std::vector<std::type_identity_t<T>>& values,
               const Quantization& quantization = {}) {
    return graph_.constant(Tensor(shape, values).with_quantization(quantization));
  }

  template <class T = float>
  Value list(const std::vector<std::type_identity_t<T>>& values) {
    return tensor<T>({std::ssize(values)}, values);
  }

  /// 1, 2, 3, ...
  Value counting(const Shape& shape) {
    std::vector<float> values(element_count(shape));
    std::iota(values.begin(), values.end(), 1.0F);
    return tensor(shape, values);
  }

  Graph graph_;
};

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
