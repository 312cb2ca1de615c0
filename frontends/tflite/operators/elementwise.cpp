// Arithmetic, comparisons, activations and conversions.
#include "frontends/tflite/operators.h"
#include "graph/api/arithmetic.h"

namespace fusecl::tflite {
namespace {

using schema::Activation;

/// On 8 bits, a function of one operand is a table of its 256 results.
Value apply(const Operation& op, const std::function<Value(const Value&)>& function) {
  return op.is_quantized() ? quantized::tabulate(op.input(0), function, op.quantized_output()) : function(op.input(0));
}

template <Value (*function)(const Value&)>
Results unary(const Operation& op) {
  return apply(op, function);
}

template <Value (*function)(const Operand&, const Operand&)>
Results binary(const Operation& op) {
  return function(op.real(0), op.real(1));
}

/// Stored values of one scale and zero point have the order of the numbers that they stand for.
template <Value (*function)(const Operand&, const Operand&)>
Results extremum(const Operation& op) {
  const auto is_like_output = [&](size_t index) {
    const TensorType type = op.input(index).type();
    return type.data_type == op.output_type().data_type && type.quantization == op.output_type().quantization;
  };
  if (!op.is_quantized() || !is_like_output(0) || !is_like_output(1)) return binary<function>(op);
  return cast(function(cast(op.input(0), DataType::i32), cast(op.input(1), DataType::i32)), op.output_type().data_type);
}

/// An operator with a fused activation and integer arithmetic of its own.
template <class Options, Value (*on_reals)(const Operand&, const Operand&),
          Value (*on_8_bits)(const Value&, const Value&, const quantized::Output&)>
Results arithmetic(const Operation& op) {
  const Activation activation = op.options<Options>().activation();
  if (op.is_quantized()) return on_8_bits(op.input(0), op.input(1), op.quantized_output(activation));
  return activate(on_reals(op.input(0), op.input(1)), activation);
}

template <Activation activation>
Results clamped(const Operation& op) {
  if (op.is_quantized()) return quantized::quantize(op.input(0), op.quantized_output(activation));
  return activate(op.input(0), activation);
}

Results divide(const Operation& op) {
  return activate(op.real(0) / op.real(1), op.options<schema::DivOptions>().activation());
}

Results add_n(const Operation& op) {
  Value sum = op.real(0);
  for (size_t index = 1; index < op.input_count(); ++index) sum = sum + op.real(index);
  return sum;
}

Results power(const Operation& op) {
  const Value base = op.real(0);
  if (!is_float(base.data_type())) fail<UnsupportedError>("powers of integers are not supported");
  return pow(base, op.real(1));
}

/// LiteRT divides floats in double, so a quotient that only rounds up to a whole number falls short of it.
Results floored_quotient(const Operation& op) {
  const Value a = op.real(0);
  const Value b = op.real(1);
  Value quotient = floor_divide(a, b);
  if (!is_float(a.data_type())) return quotient;
  const Value rounded_up = logical_and(equal(a / b, quotient), greater(abs(floored_remainder(a, b)), abs(b) / 2));
  return select(rounded_up, quotient - 1, quotient);
}

Results floor_modulo(const Operation& op) {
  return floored_remainder(op.real(0), op.real(1));
}

Value squared_difference(const Operand& a, const Operand& b) {
  return square(a - b);
}

Results leaky_relu(const Operation& op) {
  return apply(op, [&](const Value& x) { return prelu(x, op.options<schema::LeakyReluOptions>().alpha()); });
}

Results gelu_of_either_form(const Operation& op) {
  return apply(op, op.options<schema::GeluOptions>().approximate() ? gelu_tanh : gelu);
}

Results select_broadcast(const Operation& op) {
  return select(op.input(0), op.input_like_output(1), op.input_like_output(2));
}

/// The older SELECT takes a condition of rank 1 along the first axis, where broadcasting would take the last.
Results select_rows(const Operation& op) {
  Shape shape = op.input(0).shape();
  if (shape.size() == 1 && op.input(1).rank() > 1) shape.resize(op.input(1).rank(), 1);
  return select(reshape(op.input(0), shape), op.input_like_output(1), op.input_like_output(2));
}

Results convert(const Operation& op) {
  return cast(op.input(0), op.output_type().data_type);
}

Results quantize(const Operation& op) {
  if (op.input(0).data_type() == DataType::i32 || op.output_type().data_type == DataType::i32)
    fail<UnsupportedError>("quantized INT32 tensors are not supported");
  return quantized::quantize(op.input(0), op.quantized_output());
}

Results dequantize(const Operation& op) {
  return is_float(op.input(0).data_type()) ? convert(op) : quantized::dequantize(op.input(0));
}

}  // namespace

OperatorRows elementwise_operators() {
  return {
      {"ADD", arithmetic<schema::AddOptions, (operator+), quantized::add>},
      {"SUB", arithmetic<schema::SubOptions, (operator-), quantized::subtract>},
      {"MUL", arithmetic<schema::MulOptions, (operator*), quantized::multiply>},
      {"DIV", divide},
      {"ADD_N", add_n},
      {"POW", power},
      {"FLOOR_DIV", floored_quotient},
      {"FLOOR_MOD", floor_modulo},
      {"MAXIMUM", extremum<maximum>},
      {"MINIMUM", extremum<minimum>},
      {"PRELU", binary<prelu>},
      {"SQUARED_DIFFERENCE", binary<squared_difference>},

      {"ABS", unary<abs>},
      {"CEIL", unary<ceil>},
      {"COS", unary<cos>},
      {"EXP", unary<exp>},
      {"FLOOR", unary<floor>},
      {"LOG", unary<log>},
      {"NEG", unary<(operator-)>},
      {"ROUND", unary<round>},
      {"RSQRT", unary<rsqrt>},
      {"SIGN", unary<signum>},
      {"SIN", unary<sin>},
      {"SQRT", unary<sqrt>},
      {"SQUARE", unary<square>},

      {"ELU", [](const Operation& op) -> Results { return apply(op, [](const Value& x) { return elu(x); }); }},
      {"GELU", gelu_of_either_form},
      {"HARD_SWISH", unary<hard_swish>},
      {"LEAKY_RELU", leaky_relu},
      {"LOGISTIC", unary<sigmoid>},
      {"RELU", clamped<Activation::RELU>},
      {"RELU6", clamped<Activation::RELU6>},
      {"RELU_N1_TO_1", clamped<Activation::RELU_N1_TO_1>},
      {"RELU_0_TO_1", [](const Operation& op) -> Results { return clamp(op.real(0), 0, 1); }},
      {"TANH", unary<tanh>},

      {"EQUAL", binary<equal>},
      {"NOT_EQUAL", binary<not_equal>},
      {"LESS", binary<less>},
      {"LESS_EQUAL", binary<less_equal>},
      {"GREATER", binary<greater>},
      {"GREATER_EQUAL", binary<greater_equal>},
      {"LOGICAL_NOT", unary<logical_not>},
      {"LOGICAL_AND", [](const Operation& op) -> Results { return logical_and(op.input(0), op.input(1)); }},
      {"LOGICAL_OR", [](const Operation& op) -> Results { return logical_or(op.input(0), op.input(1)); }},
      {"SELECT", select_rows},
      {"SELECT_V2", select_broadcast},

      {"CAST", convert},
      {"QUANTIZE", quantize},
      {"DEQUANTIZE", dequantize},
      // Constants are made dense as they are read.
      {"DENSIFY", [](const Operation& op) -> Results { return op.input(0); }},
  };
}

}  // namespace fusecl::tflite
