// Arithmetic, comparisons, activations and conversions.
#include <cmath>

#include "frontends/onnx/operators.h"
#include "graph/api/arithmetic.h"
#include "utils/shape.h"

namespace fusecl::onnx {
namespace {

using Binary = Value (*)(const Operand&, const Operand&);

template <Value (*function)(const Value&)>
Results unary(const Operation& op) {
  return function(op.input(0));
}

template <Binary function>
Results binary(const Operation& op) {
  return function(op.input(0), op.input(1));
}

template <Binary function>
Results variadic(const Operation& op) {
  Value result;
  for (const Value& operand : op.inputs()) result = result ? function(result, operand) : operand;
  return result;
}

Results mean(const Operation& op) {
  return variadic<(operator+)>(op)[0] / static_cast<double>(op.inputs().size());
}

Value reciprocal(const Value& x) {
  return 1 / x;
}

Value tangent(const Value& x) {
  return sin(x) / cos(x);
}

Value softsign(const Value& x) {
  return x / (abs(x) + 1);
}

Value mish(const Value& x) {
  return x * tanh(softplus(x));
}

Value is_nan(const Value& x) {
  return not_equal(x, x);
}

Results is_infinite(const Operation& op) {
  const auto detects = [&](std::string_view name, double value) {
    return equal(op.input(0), op.flag(name, true) ? value : NAN);
  };
  return logical_or(detects("detect_negative", -HUGE_VAL), detects("detect_positive", HUGE_VAL));
}

Results modulo(const Operation& op) {
  return (op.flag("fmod") ? truncated_remainder : floored_remainder)(op.input(0), op.input(1));
}

/// Exact, by squaring.
Value integer_power(Value base, const Value& exponent) {
  const auto is_odd = [](const Value& x) { return floored_remainder(x, x.graph().scalar(2, x.data_type())); };
  // Past 6 bits, only the powers of 0, 1 and -1 fit, and they depend on the lowest bit alone.
  Value bits = minimum(abs(exponent), is_odd(exponent) + 62);
  Value power = base.graph().scalar(1, base.data_type());
  for (int bit = 0; bit < 6; ++bit) {
    power = select(equal(is_odd(bits), 1), power * base, power);
    base = square(base);
    bits = bits / 2;
  }
  return select(less(exponent, 0), 1 / power, power);
}

Results power(const Operation& op) {
  const Value base = op.input(0);
  const Value exponent = op.input(1);
  // Half would round a wider exponent, and an odd one past 2048 to an even one.
  if (is_float(base.data_type()))
    return cast(pow(cast(base, DataType::f32), cast(exponent, DataType::f32)), base.data_type());
  if (is_float(exponent.data_type())) fail<UnsupportedError>("a float exponent of an integer is not supported");
  return integer_power(base, cast(exponent, DataType::i64));
}

Results clip(const Operation& op) {
  Value x = op.input(0);
  if (const std::optional<float> lowest = op.optional<float>("min")) x = maximum(x, *lowest);
  if (const std::optional<float> highest = op.optional<float>("max")) x = minimum(x, *highest);
  if (const Value lowest = op.optional_input(1)) x = maximum(x, reshape(lowest, {}));
  if (const Value highest = op.optional_input(2)) x = minimum(x, reshape(highest, {}));
  return x;
}

Results parametric_relu(const Operation& op) {
  const Value x = op.input(0);
  Value slope = op.input(1);
  if (op.opset() < 7 && slope.rank() == 1 && x.rank() > 1)
    slope = reshape(slope, along_axis(slope.dim(0), 1, x.rank()));
  return is_float(x.data_type()) ? prelu(x, slope) : select(less(x, 0), x * slope, x);
}

Results convert(const Operation& op, DataType data_type) {
  op.ignore({"saturate", "round_mode"});  // They concern 8-bit floats.
  return cast(op.input(0), data_type);
}

Results dropout(const Operation& op) {
  op.ignore({"ratio", "seed"});
  static_cast<void>(op.optional_input(1));  // The ratio counts only in training.
  const bool training =
      op.opset() < 7 ? !op.flag("is_test") : op.optional_input(2) && only_element(op.constant(2)) != 0;
  if (training) fail<UnsupportedError>("training mode is not supported");
  const Value x = op.input(0);
  return std::vector{
      x, broadcast_to(op.graph().scalar(1, op.opset() < 10 ? x.data_type() : DataType::boolean), x.shape())};
}

Results leaky_relu(const Operation& op) {
  return prelu(op.input(0), op.real("alpha", 0.01F));
}

Results scaled_elu(const Operation& op) {
  return elu(op.input(0), op.real("alpha", 1.6732632F)) * op.real("gamma", 1.050701F);
}

Results continuous_elu(const Operation& op) {
  const float alpha = op.real("alpha", 1);
  const Value x = op.input(0);
  // Under a negative alpha, x / alpha is positive, which `elu` would pass through.
  return select(less(x, 0), (alpha > 0 ? elu(x / alpha) : exp(x / alpha) - 1) * alpha, x);
}

Results thresholded_relu(const Operation& op) {
  return select(greater(op.input(0), op.real("alpha", 1)), op.input(0), 0);
}

Results gaussian_unit(const Operation& op) {
  return op.choice("approximate", {"none", "tanh"}) == "tanh" ? gelu_tanh(op.input(0)) : gelu(op.input(0));
}

}  // namespace

OperatorRows elementwise_operators() {
  return {
      {"Abs", unary<abs>},
      {"Add", binary<(operator+)>},
      {"And", [](const Operation& op) -> Results { return logical_and(op.input(0), op.input(1)); }},
      {"Cast", [](const Operation& op) { return convert(op, to_data_type(op.required<int64_t>("to"))); }},
      {"CastLike", [](const Operation& op) { return convert(op, op.input(1).data_type()); }},
      {"Ceil", unary<ceil>},
      {"Celu", continuous_elu},
      {"Clip", clip},
      {"Cos", unary<cos>},
      {"Div", binary<(operator/)>},
      {"Dropout", dropout},
      {"Elu", [](const Operation& op) -> Results { return elu(op.input(0), op.real("alpha", 1)); }},
      {"Equal", binary<equal>},
      {"Erf", unary<erf>},
      {"Exp", unary<exp>},
      {"Floor", unary<floor>},
      {"Gelu", gaussian_unit},
      {"Greater", binary<greater>},
      {"GreaterOrEqual", binary<greater_equal>},
      {"HardSigmoid",
       [](const Operation& op) -> Results {
         return hard_sigmoid(op.input(0), op.real("alpha", 0.2F), op.real("beta", 0.5F));
       }},
      {"HardSwish", unary<hard_swish>},
      {"Identity", [](const Operation& op) -> Results { return op.input(0); }},
      {"IsInf", is_infinite},
      {"IsNaN", unary<is_nan>},
      {"LeakyRelu", leaky_relu},
      {"Less", binary<less>},
      {"LessOrEqual", binary<less_equal>},
      {"Log", unary<log>},
      {"Max", variadic<maximum>},
      {"Mean", mean},
      {"Min", variadic<minimum>},
      {"Mish", unary<mish>},
      {"Mod", modulo},
      {"Mul", binary<(operator*)>},
      {"Neg", unary<(operator-)>},
      {"Not", unary<logical_not>},
      {"Or", [](const Operation& op) -> Results { return logical_or(op.input(0), op.input(1)); }},
      {"PRelu", parametric_relu},
      {"Pow", power},
      {"Reciprocal", unary<reciprocal>},
      {"Relu", unary<relu>},
      {"Round", unary<round>},
      {"Selu", scaled_elu},
      {"Sigmoid", unary<sigmoid>},
      {"Sign", unary<signum>},
      {"Sin", unary<sin>},
      {"Softplus", unary<softplus>},
      {"Softsign", unary<softsign>},
      {"Sqrt", unary<sqrt>},
      {"Sub", binary<(operator-)>},
      {"Sum", variadic<(operator+)>},
      {"Swish",
       [](const Operation& op) -> Results { return op.input(0) * sigmoid(op.input(0) * op.real("alpha", 1)); }},
      {"Tan", unary<tangent>},
      {"Tanh", unary<tanh>},
      {"ThresholdedRelu", thresholded_relu},
      {"Where", [](const Operation& op) -> Results { return select(op.input(0), op.input(1), op.input(2)); }},
      {"Xor", binary<not_equal>},
  };
}

}  // namespace fusecl::onnx
