#include "frontends/tflite/operation.h"

#include <algorithm>
#include <limits>

#include "frontends/tflite/translation.h"
#include "utils/shape.h"

namespace fusecl::tflite {
namespace {

struct Bounds {
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

Bounds bounds_of(schema::Activation activation) {
  switch (activation) {
    case schema::Activation::NONE:
      return {};
    case schema::Activation::RELU:
      return {.lowest = 0};
    case schema::Activation::RELU_N1_TO_1:
      return {.lowest = -1, .highest = 1};
    case schema::Activation::RELU6:
      return {.lowest = 0, .highest = 6};
    default:
      fail<UnsupportedError>("the fused activation {} is not supported",
                             name_or_number(EnumNameActivation(activation), activation));
  }
}

}  // namespace

Graph Operation::graph() const {
  return translation_.graph();
}

Results Operation::call(int64_t subgraph) const {
  return translation_.subgraph(subgraph, inputs());
}

Value Operation::input(size_t index) const {
  Value value = optional_input(index);
  if (!value) fail("input {} is missing", index);
  return value;
}

std::vector<Value> Operation::inputs() const {
  std::vector<Value> values(inputs_.size());
  for (size_t index = 0; index < values.size(); ++index) values[index] = input(index);
  return values;
}

Value Operation::optional_input(size_t index) const {
  return index < inputs_.size() ? inputs_[index].value : Value();
}

Value Operation::real(size_t index) const {
  return as_real(input(index));
}

Value Operation::weights(size_t index) const {
  const Value value = input(index);
  return inputs_[index].stored_weights ? inputs_[index].stored_weights : value;
}

Tensor Operation::constant(size_t index) const {
  std::optional<Tensor> tensor = constant_value(input(index));
  if (!tensor) fail<UnsupportedError>("input {} must be constant, but depends on the model's inputs", index);
  return std::move(*tensor);
}

Shape Operation::integers(size_t index) const {
  const Tensor tensor = constant(index);
  if (is_float(tensor.data_type())) fail("input {} must hold integers", index);
  // Far outside every shape already, and small enough to add without overflow.
  constexpr double kFar = 0x1p40;
  Shape values(tensor.size());
  for (int64_t at = 0; at < tensor.size(); ++at)
    values[at] = static_cast<int64_t>(std::clamp(tensor.at(at), -kFar, kFar));
  return values;
}

int64_t Operation::integer(size_t index) const {
  const Shape values = integers(index);
  if (values.size() != 1) fail("input {} must be one integer", index);
  return values[0];
}

std::vector<int> Operation::axes(size_t index, const Value& x) const {
  std::vector<int> axes;
  for (const int64_t listed : integers(index)) {
    const int axis = resolve_axis(listed, x.shape());
    if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
  }
  return axes;
}

Value Operation::input_like_output(size_t index) const {
  Value value = input(index);
  const Quantization& quantization = value.type().quantization;
  if (!is_quantized() || quantization.empty() || quantization == output_type().quantization) return value;
  return quantized::quantize(value, quantized_output());
}

quantized::Output Operation::quantized_output(schema::Activation activation) const {
  const Quantization& quantization = output_type().quantization;
  if (quantization.empty()) fail("the output has no scale and zero point");
  if (quantization.per_axis()) fail<UnsupportedError>("an output with a scale for each channel is not supported");
  const Bounds bounds = bounds_of(activation);
  return {output_type().data_type, quantization.scales[0], quantization.zero_points[0], bounds.lowest, bounds.highest};
}

std::span<const uint8_t> Operation::custom_options() const {
  return translation_.file().custom_options(stored_);
}

const void* Operation::empty_table() {
  static const flatbuffers::DetachedBuffer buffer = [] {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(flatbuffers::Offset<void>(builder.EndTable(builder.StartTable())));
    return builder.Release();
  }();
  return flatbuffers::GetRoot<flatbuffers::Table>(buffer.data());
}

Value as_real(const Value& x) {
  return x.type().quantization.empty() ? x : quantized::dequantize(x);
}

Value activate(const Value& x, schema::Activation activation) {
  if (activation == schema::Activation::NONE) return x;
  if (activation == schema::Activation::RELU) return relu(x);
  const Bounds bounds = bounds_of(activation);
  return clamp(x, bounds.lowest, bounds.highest);
}

Padding padding_of(schema::Padding padding) {
  if (padding != schema::Padding::SAME && padding != schema::Padding::VALID) {
    fail<UnsupportedError>("padding number {} is not supported", static_cast<int>(padding));
  }
  return padding == schema::Padding::SAME ? Padding::same : Padding::valid;
}

}  // namespace fusecl::tflite
