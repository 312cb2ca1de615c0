#include <fusecl/ops.h>

#include <cmath>
#include <numbers>

#include "graph/api/append.h"

namespace fusecl {
namespace {

using ir::ScalarOp;

Value binary(ScalarOp op, const Operand& a, const Operand& b) {
  return append(op, {a.beside(b), b.beside(a)});
}

/// `body` as the operator `name` on `a` and `b`.
template <class Body>
Value compose_binary(std::string_view name, const Operand& a, const Operand& b, const Body& body) {
  return compose(name, {a.beside(b), b.beside(a)}, body);
}

/// `body` as the operator `name` on the floats `x`.
template <class Body>
Value activation(std::string_view name, const Value& x, const Body& body) {
  return compose(name, {x}, [&] {
    expect_float(x);
    return body();
  });
}

}  // namespace

Value Operand::beside(const Operand& other) const {
  Value value = as_bound_for(other);
  if (number_ && !is_float(value.data_type()) && Tensor::filled(value.type(), *number_).at(0) != *number_)
    fail("the number {} is outside the range of {}", *number_, to_string(value.data_type()));
  return value;
}

Value Operand::as_bound_for(const Operand& other) const {
  if (!number_) return value_;
  if (other.number_) fail("one of two operands must be a value of a graph");
  const DataType type = other.value_.data_type();
  if (!is_float(type) && *number_ != std::trunc(*number_)) {
    fail("the number {} cannot be an operand beside {}", *number_, to_string(other.value_.type()));
  }
  return other.value_.graph().scalar(*number_, type);
}

Value operator+(const Operand& a, const Operand& b) {
  return binary(ScalarOp::add, a, b);
}

Value operator-(const Operand& a, const Operand& b) {
  return binary(ScalarOp::subtract, a, b);
}

Value operator*(const Operand& a, const Operand& b) {
  return binary(ScalarOp::multiply, a, b);
}

Value operator/(const Operand& a, const Operand& b) {
  return binary(ScalarOp::divide, a, b);
}

Value floor_divide(const Operand& a, const Operand& b) {
  return binary(ScalarOp::floor_divide, a, b);
}

Value minimum(const Operand& a, const Operand& b) {
  return append(ScalarOp::minimum, {a.as_bound_for(b), b.as_bound_for(a)});
}

Value maximum(const Operand& a, const Operand& b) {
  return append(ScalarOp::maximum, {a.as_bound_for(b), b.as_bound_for(a)});
}

Value equal(const Operand& a, const Operand& b) {
  return binary(ScalarOp::equal, a, b);
}

Value less(const Operand& a, const Operand& b) {
  return binary(ScalarOp::less, a, b);
}

Value less_equal(const Operand& a, const Operand& b) {
  return binary(ScalarOp::less_equal, a, b);
}

Value not_equal(const Operand& a, const Operand& b) {
  return compose_binary("not_equal", a, b, [&] { return logical_not(equal(a, b)); });
}

Value greater(const Operand& a, const Operand& b) {
  return compose_binary("greater", a, b, [&] { return less(b, a); });
}

Value greater_equal(const Operand& a, const Operand& b) {
  return compose_binary("greater_equal", a, b, [&] { return less_equal(b, a); });
}

Value pow(const Operand& base, const Operand& exponent) {
  return binary(ScalarOp::pow, base, exponent);
}

Value prelu(const Operand& x, const Operand& slope) {
  return binary(ScalarOp::prelu, x, slope);
}

Value logical_and(const Value& a, const Value& b) {
  return binary(ScalarOp::logical_and, a, b);
}

Value logical_or(const Value& a, const Value& b) {
  return binary(ScalarOp::logical_or, a, b);
}

Value select(const Value& condition, const Operand& if_true, const Operand& if_false) {
  return append(ScalarOp::select, {condition, if_true.beside(if_false), if_false.beside(if_true)});
}

Value operator-(const Value& x) {
  return append(ScalarOp::negate, {x});
}

Value abs(const Value& x) {
  return append(ScalarOp::abs, {x});
}

Value sqrt(const Value& x) {
  return append(ScalarOp::sqrt, {x});
}

Value rsqrt(const Value& x) {
  return append(ScalarOp::rsqrt, {x});
}

Value exp(const Value& x) {
  return append(ScalarOp::exp, {x});
}

Value log(const Value& x) {
  return append(ScalarOp::log, {x});
}

Value sin(const Value& x) {
  return append(ScalarOp::sin, {x});
}

Value cos(const Value& x) {
  return append(ScalarOp::cos, {x});
}

Value erf(const Value& x) {
  return append(ScalarOp::erf, {x});
}

Value floor(const Value& x) {
  return append(ScalarOp::floor, {x});
}

Value ceil(const Value& x) {
  return append(ScalarOp::ceil, {x});
}

Value round(const Value& x) {
  return append(ScalarOp::round, {x});
}

Value logical_not(const Value& x) {
  return append(ScalarOp::logical_not, {x});
}

Value softplus(const Value& x) {
  return append(ScalarOp::softplus, {x});
}

Value sigmoid(const Value& x) {
  return append(ScalarOp::sigmoid, {x});
}

Value tanh(const Value& x) {
  return append(ScalarOp::tanh, {x});
}

Value square(const Value& x) {
  return compose("square", {x}, [&] { return x * x; });
}

Value cast(const Value& x, DataType data_type) {
  return cast_like(x, {data_type});
}

Value clamp(const Value& x, double lowest, double highest) {
  return compose("clamp", {x}, [&] {
    if (!(lowest <= highest)) fail("[{}, {}] is no range", lowest, highest);
    const Value raised = lowest == -HUGE_VAL ? x : maximum(x, lowest);
    return highest == HUGE_VAL ? raised : minimum(raised, highest);
  });
}

Value relu(const Value& x) {
  return compose("relu", {x}, [&] { return maximum(x, 0); });
}

Value relu6(const Value& x) {
  return compose("relu6", {x}, [&] { return clamp(x, 0, 6); });
}

Value elu(const Value& x, double alpha) {
  return activation("elu", x, [&] { return select(less(x, 0), append(ScalarOp::expm1, {x}) * alpha, x); });
}

Value hard_sigmoid(const Value& x, double alpha, double beta) {
  return activation("hard_sigmoid", x, [&] { return clamp(x * alpha + beta, 0, 1); });
}

Value hard_swish(const Value& x) {
  return activation("hard_swish", x, [&] { return x * hard_sigmoid(x); });
}

Value silu(const Value& x) {
  return activation("silu", x, [&] { return x * sigmoid(x); });
}

Value gelu(const Value& x) {
  return activation("gelu", x, [&] { return x * (erf(x * (1 / std::numbers::sqrt2)) * 0.5 + 0.5); });
}

Value gelu_tanh(const Value& x) {
  return activation("gelu_tanh", x, [&] {
    const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    // (1 + tanh(y)) / 2 is sigmoid(2 y), which is cheaper and keeps its precision for negative y.
    return x * sigmoid(x * (square(x) * (2 * slope * 0.044715) + 2 * slope));
  });
}

}  // namespace fusecl
