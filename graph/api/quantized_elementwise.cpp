#include <algorithm>

#include "graph/api/append.h"
#include "graph/api/quantized_steps.h"
#include "utils/shape.h"

namespace fusecl::quantized {
namespace {

/// The fraction bits that the terms of a sum get while they are brought to one scale.
constexpr double kSumHeadroom = 1 << 20;

/// (x - zero point) * scale. `place` turns a constant with one value for each channel of `type` into what
/// broadcasts against `x`.
template <class Place>
Value to_reals(const Value& x, const TensorType& type, const Place& place) {
  const Quantization& quantization = type.quantization;
  if (quantization.empty()) fail("{} has no scale and zero point", to_string(type));
  const auto constant = [&](const auto& values) {
    if (!quantization.per_axis()) return x.graph().scalar(values[0]);
    const Shape shape = along_axis(std::ssize(values), quantization.axis, type.rank());
    return place(x.graph().constant(Tensor(shape, values).converted(DataType::f32)));
  };
  const bool symmetric = std::ranges::all_of(quantization.zero_points, [](int32_t zero) { return zero == 0; });
  const Value stored = cast(x, DataType::f32);
  return (symmetric ? stored : stored - constant(quantization.zero_points)) * constant(quantization.scales);
}

Value sum(ir::ScalarOp op, const Value& a, const Value& b, const Output& output) {
  const double common_scale = 2.0 * std::max(encoding_of(a).scale, encoding_of(b).scale);
  const auto term = [&](const Value& x) {
    const double factor = encoding_of(x).scale / common_scale;
    // The term with the larger scale is halved, which needs no rounding.
    return factor == 0.5 ? centered(x) * (kSumHeadroom / 2) : rescale(centered(x) * kSumHeadroom, factor);
  };
  return store(rescale(append(op, {term(a), term(b)}), common_scale / (kSumHeadroom * output.scale)), output);
}

}  // namespace

Value quantize(const Value& x, const Output& output) {
  return compose("quantize", {x}, [&] {
    if (is_float(x.data_type())) return store(round(cast(x, DataType::f32) / output.scale), output);
    const Output input = encoding_of(x);
    if (input.scale == output.scale) {
      return narrow(offset(cast(x, DataType::i32), int64_t{output.zero_point} - input.zero_point), output);
    }
    return store(rescale(centered(x), static_cast<double>(input.scale) / output.scale), output);
  });
}

Value dequantize(const Value& x) {
  return compose("dequantize", {x},
                 [&] { return to_reals(x, x.type(), [](const Value& channels) { return channels; }); });
}

Value gather_dequantized(const Value& table, const Value& indices, int axis) {
  return compose("gather_dequantized", {table, indices}, [&] {
    const auto pick = [&](const Value& from) { return gather(from, indices, axis); };
    return to_reals(pick(table), table.type(), pick);
  });
}

Value add(const Value& a, const Value& b, const Output& output) {
  return compose("quantized::add", {a, b}, [&] { return sum(ir::ScalarOp::add, a, b, output); });
}

Value subtract(const Value& a, const Value& b, const Output& output) {
  return compose("quantized::subtract", {a, b}, [&] { return sum(ir::ScalarOp::subtract, a, b, output); });
}

Value multiply(const Value& a, const Value& b, const Output& output) {
  return compose("quantized::multiply", {a, b}, [&] {
    // In f32, as LiteRT has it.
    const float factor = encoding_of(a).scale * encoding_of(b).scale / output.scale;
    return store(rescale(centered(a) * centered(b), factor), output);
  });
}

Value tabulate(const Value& x, const std::function<Value(const Value&)>& function, const Output& output) {
  return compose("quantized::tabulate", {x}, [&] {
    // In the order of their bytes, negative values come last, which is where a negative index looks.
    Tensor every_value({encoding_of(x).data_type, {UINT8_MAX + 1}, x.type().quantization});
    for (size_t byte = 0; byte <= UINT8_MAX; ++byte) every_value.bytes()[byte] = static_cast<std::byte>(byte);
    const std::optional<Tensor> table =
        constant_value(quantize(function(dequantize(Graph().constant(every_value))), output));
    if (!table || table->shape() != every_value.shape()) fail("the function must work on each element alone");
    return gather(x.graph().constant(*table), cast(x, DataType::i32));
  });
}

}  // namespace fusecl::quantized
