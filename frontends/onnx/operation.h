// One node of a file, as its translator sees it.
#pragma once

#include <fusecl/ops.h>

#include <set>

#include "frontends/onnx/translation.h"
#include "frontends/operator_results.h"

namespace fusecl::onnx {

/// Notes which inputs and attributes its translator reads. Any other is refused, so none is ever ignored by accident.
/// The accessors throw `InvalidError` for what is missing or has another type.
class Operation {
 public:
  Operation(Translation& translation, const Node& node, std::vector<Value> inputs)
      : translation_(translation), node_(node), inputs_(std::move(inputs)), input_was_read_(inputs_.size()) {}

  Graph graph() const { return translation_.graph(); }
  int64_t opset() const { return translation_.opset(); }
  size_t output_count() const { return node_.outputs.size(); }
  /// Whether the file names an output behind the first. It may list others without a name.
  bool has_further_outputs() const;

  Value input(size_t index) const;
  /// An absent value where the file leaves the input out.
  Value optional_input(size_t index) const;
  /// One or more.
  std::vector<Value> inputs() const;
  /// The elements of an input. Throws `UnsupportedError` if they depend on the model's inputs.
  Tensor constant(size_t index) const;
  /// The elements of an input that decides a shape. Model inputs that they depend on are bound to their values.
  Tensor shape_input(size_t index) const;
  Shape integers(size_t index) const;
  /// A list that decides a shape: an attribute in older opsets, and an input in newer ones.
  std::optional<Shape> list(std::string_view name, size_t index) const;

  template <class T>
  std::optional<T> optional(std::string_view name) const {
    const Attribute* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (!std::holds_alternative<T>(*value)) fail("the attribute '{}' has the wrong type", name);
    return std::get<T>(*value);
  }
  template <class T>
  T required(std::string_view name) const {
    std::optional<T> value = optional<T>(name);
    if (!value) fail("the attribute '{}' is missing", name);
    return *value;
  }
  int64_t integer(std::string_view name, int64_t fallback) const { return optional<int64_t>(name).value_or(fallback); }
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }
  float real(std::string_view name, float fallback) const { return optional<float>(name).value_or(fallback); }
  /// One of `choices`, of which the first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// The attribute "axis" as an axis of `x`, counted from the front.
  int axis(const Value& x, int64_t fallback) const;
  /// Accepts attributes that cannot change the result.
  void ignore(std::initializer_list<std::string_view> names) const;
  /// Throws `UnsupportedError` unless an attribute is absent or has its default value, which exporters may spell out.
  void expect_default(std::string_view name, int64_t value) const;

  /// Translates the subgraph in an attribute.
  Results call(std::string_view name) const;

  /// Throws `UnsupportedError` if an input or an attribute was not read.
  void check_all_read() const;

 private:
  const Attribute* find(std::string_view name) const;

  Translation& translation_;
  const Node& node_;
  std::vector<Value> inputs_;
  mutable std::vector<bool> input_was_read_;
  mutable std::set<const Attribute*> read_attributes_;
};

/// The elements of an i32 or i64 tensor.
Shape to_integers(const Tensor& tensor);
/// The one element of `tensor`.
double only_element(const Tensor& tensor);
/// `axes` of a tensor of `rank` axes, counted from the front. Throws if one is out of range or listed twice.
std::vector<int> resolve_axes(const Shape& axes, int rank);

/// [batch, channels, spatial...] -> [batch, spatial..., channels], and back. Between layers the two cancel.
Value channels_last(const Value& x);
Value channels_first(const Value& x);

}  // namespace fusecl::onnx
