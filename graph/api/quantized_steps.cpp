#include "graph/api/quantized_steps.h"

#include <algorithm>
#include <cmath>

#include "graph/api/append.h"
#include "utils/data_type.h"

namespace fusecl::quantized {

FixedPoint to_fixed_point(double factor) {
  if (!std::isfinite(factor)) fail("the output's scale must be above 0, and near enough to the operands'");
  int shift = 0;
  int64_t multiplier = std::llround(std::ldexp(std::frexp(factor, &shift), 31));
  if (multiplier > INT32_MAX) {
    multiplier /= 2;
    ++shift;
  }
  if (shift < -31) return {};
  if (shift > 30) return {INT32_MAX, 30};
  return {static_cast<int32_t>(multiplier), shift};
}

namespace {

void check(const Output& encoding) {
  if (!is_8_bit_integer(encoding.data_type))
    fail("quantized tensors are i8 or u8, not {}", to_string(encoding.data_type));
  if (!(encoding.scale > 0 && std::isfinite(encoding.scale))) fail("{} is no scale", encoding.scale);
  check_zero_point(encoding.data_type, encoding.zero_point);
}

}  // namespace

Output encoding_of(const Value& x) {
  const Quantization& quantization = x.type().quantization;
  if (quantization.empty()) fail("{} has no scale and zero point", to_string(x.type()));
  if (quantization.per_axis()) fail<UnsupportedError>("only weights may have a scale for each channel");
  const Output encoding{x.data_type(), quantization.scales[0], quantization.zero_points[0]};
  check(encoding);
  return encoding;
}

Value offset(const Value& x, int64_t amount) {
  return amount == 0 ? x : x + static_cast<double>(amount);
}

Value centered(const Value& x) {
  return offset(cast(x, DataType::i32), -encoding_of(x).zero_point);
}

Value rescale(const Value& x, const std::vector<double>& factors, const Shape& shape) {
  std::vector<FixedPoint> fixed(factors.size());
  std::ranges::transform(factors, fixed.begin(), to_fixed_point);
  return rescale_fixed(x, fixed, shape);
}

Value rescale_fixed(const Value& x, const std::vector<FixedPoint>& factors, const Shape& shape) {
  std::vector<int32_t> multipliers;
  std::vector<int32_t> shifts;
  for (const FixedPoint& fixed : factors) {
    multipliers.push_back(fixed.multiplier);
    shifts.push_back(fixed.shift);
  }
  const auto constant = [&](const std::vector<int32_t>& values) {
    const bool uniform = !values.empty() && std::ranges::count(values, values[0]) == std::ssize(values);
    return uniform ? x.graph().scalar(values[0], DataType::i32) : x.graph().constant(Tensor(shape, values));
  };
  return append(ir::ScalarOp::requantize, {x, constant(multipliers), constant(shifts)});
}

Value rescale(const Value& x, double factor) {
  return factor == 1 ? x : rescale(x, {factor}, {});
}

Value narrow(const Value& stored, const Output& output) {
  check(output);
  const double first = lowest_stored(output.data_type);
  const double last = first + UINT8_MAX;
  const auto bound = [&](double real) {
    return std::clamp<double>(
        static_cast<float>(output.zero_point) + std::round(static_cast<float>(real) / output.scale), first, last);
  };
  const double lowest = bound(output.lowest);
  const double highest = bound(output.highest);
  const bool cast_saturates = is_float(stored.data_type()) && lowest == first && highest == last;
  return cast_like(cast_saturates ? stored : clamp(stored, lowest, highest),
                   {output.data_type, {}, {{output.scale}, {output.zero_point}}});
}

Value store(const Value& steps, const Output& output) {
  return narrow(offset(steps, output.zero_point), output);
}

}  // namespace fusecl::quantized
