// Operators that reshape, join, cut and pad tensors, or make them from shapes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/tflite/operators.h"
#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/limits.h"
#include "utils/shape.h"

namespace fusecl::tflite {
namespace {

/// `values` as a constant of the output's integer type.
Value integer_result(const Operation& op, Shape shape, const Shape& values) {
  return op.graph().constant(Tensor(std::move(shape), values).converted(op.output_type().data_type));
}

Results reshape_to_target(const Operation& op) {
  const Value target = op.optional_input(1);
  if (target && target.rank() == 1 && target.data_type() == DataType::i32) return reshape(op.input(0), op.integers(1));
  const Shape shape = numbers(op.options<schema::ReshapeOptions>().new_shape());
  // Early converters wrote a scalar's shape as [0].
  return reshape(op.input(0), shape == Shape{0} && op.input(0).type().size() == 1 ? Shape{} : shape);
}

Results squeeze(const Operation& op) {
  const Shape listed = numbers(op.options<schema::SqueezeOptions>().squeeze_dims());
  return squeezed(op.input(0), {listed.begin(), listed.end()});
}

Results permute(const Operation& op) {
  return transpose(op.input(0), op.axes(1, op.input(0)));
}

Results join(const Operation& op) {
  const auto& options = op.options<schema::ConcatenationOptions>();
  if (options.activation() != schema::Activation::NONE) fail<UnsupportedError>("a fused activation is not supported");
  std::vector<Value> parts(op.input_count());
  for (size_t index = 0; index < parts.size(); ++index) parts[index] = op.input_like_output(index);
  return concatenate(parts, options.axis());
}

Results pack(const Operation& op) {
  const int axis = op.options<schema::PackOptions>().axis();
  std::vector<Value> parts(op.input_count());
  for (size_t index = 0; index < parts.size(); ++index) parts[index] = with_new_axis(op.input_like_output(index), axis);
  return concatenate(parts, axis);
}

Results unpack(const Operation& op) {
  const Value x = op.input(0);
  const int axis = resolve_axis(op.options<schema::UnpackOptions>().axis(), x.shape());
  Results parts = split_along(x, axis, Shape(op.output_count(), 1));
  for (Value& part : parts) part = without_axes(part, {axis});
  return parts;
}

Results split_evenly(const Operation& op) {
  const Value x = op.input(1);
  const int axis = resolve_axis(op.integer(0), x.shape());
  return split_along(x, axis, Shape(op.output_count(), x.dim(axis) / static_cast<int64_t>(op.output_count())));
}

Results split_by_sizes(const Operation& op) {
  const Value x = op.input(0);
  const int axis = resolve_axis(op.integer(2), x.shape());
  Shape sizes = op.integers(1);
  if (sizes.size() != op.output_count()) fail("it needs one size for each output");
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = x.dim(axis) - std::reduce(sizes.begin(), sizes.end(), int64_t{1});
  }
  return split_along(x, axis, sizes);
}

Value pad_with(const Operation& op, PadOptions options) {
  const Shape amounts = op.integers(1);
  for (size_t index = 0; index < amounts.size(); ++index)
    (index % 2 == 0 ? options.before : options.after).push_back(amounts[index]);
  return pad(op.input(0), options);
}

Results pad_constant(const Operation& op) {
  if (!op.optional_input(2)) return pad_with(op, {});
  const Tensor fill = op.constant(2);
  if (fill.size() != 1) fail("the padding value must be one number");
  return pad_with(op, {.value = (fill.type().quantization.empty() ? fill : fill.dequantized()).at(0)});
}

Results pad_mirrored(const Operation& op) {
  const bool reflects = op.options<schema::MirrorPadOptions>().mode() == schema::MirrorPadMode::REFLECT;
  return pad_with(op, {.mode = reflects ? PadMode::reflect : PadMode::symmetric});
}

Results zeros_like(const Operation& op) {
  return broadcast_to(op.graph().scalar(0, op.input(0).data_type()), op.input(0).shape());
}

Results range(const Operation& op) {
  const auto number = [&](size_t index) {
    const Tensor tensor = op.constant(index);
    if (tensor.size() != 1) fail("input {} must be one number", index);
    return tensor.at(0);
  };
  const double start = number(0);
  const double step = number(2);
  // A float range is counted and accumulated in its own precision, which decides how long it is.
  const auto rounded = [&](double value) {
    return is_float(op.output_type().data_type) ? static_cast<float>(value) : value;
  };
  const double count = std::ceil(rounded(rounded(number(1) - start) / step));
  if (!(count >= 0 && count <= kMaxElements))
    fail("no range leads from {} to {} in steps of {}", start, number(1), step);
  Tensor values({op.output_type().data_type, {computed_count("a range", static_cast<int64_t>(count))}});
  for (int64_t index = 0; index < values.size(); ++index)
    values.set(index, index == 0 ? start : values.at(index - 1) + step);
  return table_constant(op.graph(), values);
}

Results broadcast_arguments(const Operation& op) {
  const std::optional<Shape> shape = broadcast_shapes(op.integers(0), op.integers(1));
  if (!shape) fail("the shapes do not broadcast");
  return integer_result(op, {std::ssize(*shape)}, *shape);
}

}  // namespace

OperatorRows shape_operators() {
  return {
      {"RESHAPE", reshape_to_target},
      {"SQUEEZE", squeeze},
      {"EXPAND_DIMS", [](const Operation& op) -> Results { return with_new_axis(op.input(0), op.integer(1)); }},
      {"TRANSPOSE", permute},
      {"CONCATENATION", join},
      {"PACK", pack},
      {"UNPACK", unpack},
      {"SPLIT", split_evenly},
      {"SPLIT_V", split_by_sizes},
      {"PAD", pad_constant},
      {"PADV2", pad_constant},
      {"MIRROR_PAD", pad_mirrored},
      {"TILE", [](const Operation& op) -> Results { return tile(op.input(0), op.integers(1)); }},
      {"BROADCAST_TO", [](const Operation& op) -> Results { return broadcast_to(op.input(0), op.integers(1)); }},
      {"FILL", [](const Operation& op) -> Results { return broadcast_to(op.input(1), op.integers(0)); }},
      {"ZEROS_LIKE", zeros_like},
      {"RANGE", range},
      {"SHAPE",
       [](const Operation& op) -> Results { return integer_result(op, {op.input(0).rank()}, op.input(0).shape()); }},
      {"RANK", [](const Operation& op) -> Results { return integer_result(op, {}, {op.input(0).rank()}); }},
      {"BROADCAST_ARGS", broadcast_arguments},
  };
}

}  // namespace fusecl::tflite
