// Quantization is spelled out in floats here. The mutators then find the products of dequantized operands, and
// compute them in integers.
#include <algorithm>

#include "frontends/onnx/operators.h"
#include "graph/api/gathers.h"
#include "utils/shape.h"

namespace fusecl::onnx {
namespace {

/// A scale or a zero point, so that it broadcasts against `x`. A list lies along `axis`.
Value along(const Value& parameter, const Value& x, int64_t axis) {
  if (!parameter) return {};
  if (parameter.type().size() == 1) return reshape(parameter, {});
  if (parameter.rank() != 1) return parameter;
  return reshape(parameter, along_axis(parameter.dim(0), resolve_axis(axis, x.shape()), x.rank()));
}

/// Input `index` of QuantizeLinear or DequantizeLinear, so that it broadcasts against input 0.
Value parameter(const Operation& op, size_t index) {
  const Value x = op.input(0);
  const Value given = op.optional_input(index);
  const int64_t block = op.integer("block_size", 0);
  if (block <= 0 || !given) return along(given, x, op.integer("axis", 1));
  const int axis = op.axis(x, 1);
  return gather(given, reshape(positions_along(x, axis), {-1}) / static_cast<double>(block), axis);
}

Value to_reals(const Value& x, const Value& scale, const Value& zero_point) {
  const Value stored = cast(x, DataType::f32);
  return (zero_point ? stored - cast(zero_point, DataType::f32) : stored) * cast(scale, DataType::f32);
}

/// Ties go to the even step, and the cast saturates.
Value to_steps(const Value& x, const Value& scale, const Value& zero_point) {
  return cast(round(cast(x, DataType::f32) / cast(scale, DataType::f32)) + cast(zero_point, DataType::f32),
              zero_point.data_type());
}

DataType output_type(const Operation& op, DataType fallback) {
  const int64_t code = op.integer("output_dtype", 0);
  return code == 0 ? fallback : to_data_type(code);
}

Results quantize_linear(const Operation& op) {
  op.ignore({"saturate"});  // It concerns 8-bit floats.
  op.expect_default("precision", 0);
  const Value zero = op.graph().scalar(0, output_type(op, DataType::u8));
  const Value zero_point = parameter(op, 2);
  return to_steps(op.input(0), parameter(op, 1), zero_point ? zero_point : zero);
}

Results dequantize_linear(const Operation& op) {
  return cast(to_reals(op.input(0), parameter(op, 1), parameter(op, 2)), output_type(op, op.input(1).data_type()));
}

Results quantize_dynamically(const Operation& op) {
  const Value x = op.input(0);
  const ReduceOptions everything{all_axes(x.rank())};
  const Value lowest = minimum(reduce_min(x, everything), 0);
  const Value range = maximum(reduce_max(x, everything), 0) - lowest;
  const Value scale = select(equal(range, 0), 1, range / UINT8_MAX);
  const Value zero_point = cast(round(-lowest / scale), DataType::u8);
  return std::vector{to_steps(x, scale, zero_point), scale, zero_point};
}

/// The zero points may be known only at run time, so they are multiplied out: with K terms in each sum,
/// (a - p)(b - q) = ab - p * sum(b) - q * (sum(a) - K * p).
Results multiply_integers(const Operation& op) {
  const Value lhs = op.input(0);
  const Value rhs = op.input(1);
  if (std::min(lhs.rank(), rhs.rank()) < 2) fail<UnsupportedError>("vectors are not supported");
  const auto zero_point = [&](size_t index, const Value& x, int axis) {
    const Value given = along(op.optional_input(index), x, axis);
    return given ? cast(given, DataType::i32) : op.graph().scalar(0, DataType::i32);
  };
  const Value p = zero_point(2, lhs, -2);
  const Value q = zero_point(3, rhs, -1);
  const Value sums = matmul(lhs, rhs) - p * reduce_sum(rhs, {{-2}, true});
  const std::optional<Tensor> known = constant_value(q);
  if (known && std::ranges::all_of(known->data<int32_t>(), [](int32_t zero) { return zero == 0; })) return sums;
  return sums - q * (reduce_sum(lhs, {{-1}, true}) - p * static_cast<double>(lhs.dim(-1)));
}

/// The real numbers of input `index`, whose scale and zero point are the next two inputs.
Value real_input(const Operation& op, size_t index, int axis) {
  const Value x = op.input(index);
  return to_reals(x, along(op.input(index + 1), x, axis), along(op.input(index + 2), x, axis));
}

Results quantized_convolution(const Operation& op) {
  const Value bias = op.optional_input(8) ? to_reals(op.input(8), op.input(1) * op.input(4), {}) : Value{};
  return to_steps(convolve(op, real_input(op, 0, 1), real_input(op, 3, 0), bias), op.input(6), op.input(7));
}

Results quantized_product(const Operation& op) {
  return to_steps(numpy_matmul(real_input(op, 0, -2), real_input(op, 3, -1)), op.input(6), op.input(7));
}

}  // namespace

OperatorRows quantization_operators() {
  return {
      {"DequantizeLinear", dequantize_linear}, {"DynamicQuantizeLinear", quantize_dynamically},
      {"MatMulInteger", multiply_integers},    {"QLinearConv", quantized_convolution},
      {"QLinearMatMul", quantized_product},    {"QuantizeLinear", quantize_linear},
  };
}

}  // namespace fusecl::onnx
