#include "frontends/onnx/operation.h"

#include <algorithm>
#include <functional>

#include "graph/ir.h"
#include "utils/shape.h"
#include "utils/text.h"

namespace fusecl::onnx {
namespace {

/// The names of the graph's inputs that `value` depends on.
std::vector<std::string> inputs_behind(const Value& value) {
  const ir::Graph& graph = *value.graph().ir();
  std::vector<bool> reached(graph.size());
  reached[value.id()] = true;
  std::vector<std::string> names;
  for (ir::NodeId id = value.id(); id >= 0; --id) {
    if (!reached[id]) continue;
    for (const ir::NodeId operand : graph[id].operands) reached[operand] = true;
    if (graph[id].is<ir::Input>()) names.push_back(graph[id].name);
  }
  return names;
}

std::vector<int> channels_last_order(const Value& x) {
  if (x.rank() < 2) fail("it takes [batch, channels, ...], not {}", to_string(x.shape()));
  std::vector<int> order = all_axes(x.rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

}  // namespace

bool Operation::has_further_outputs() const {
  return output_count() > 1 &&
         !std::all_of(node_.outputs.begin() + 1, node_.outputs.end(), std::mem_fn(&std::string::empty));
}

Value Operation::optional_input(size_t index) const {
  if (index >= inputs_.size()) return {};
  input_was_read_[index] = true;
  return inputs_[index];
}

Value Operation::input(size_t index) const {
  Value value = optional_input(index);
  if (!value) fail("input {} is missing", index);
  return value;
}

std::vector<Value> Operation::inputs() const {
  std::vector<Value> values{input(0)};
  while (values.size() < inputs_.size()) values.push_back(input(values.size()));
  return values;
}

Tensor Operation::constant(size_t index) const {
  const std::optional<Tensor> tensor = constant_value(input(index));
  if (!tensor) fail<UnsupportedError>("input {} must be a constant", index);
  return *tensor;
}

Tensor Operation::shape_input(size_t index) const {
  const Value value = input(index);
  if (value.type().size() == 0) return Tensor(value.type());
  const std::optional<Tensor> tensor = constant_value(value);
  if (!tensor) throw DecidesShape(inputs_behind(value), node_.name);
  return *tensor;
}

Shape Operation::integers(size_t index) const {
  return to_integers(shape_input(index));
}

std::optional<Shape> Operation::list(std::string_view name, size_t index) const {
  if (std::optional<Shape> attribute = optional<Shape>(name)) return attribute;
  return optional_input(index) ? std::optional(integers(index)) : std::nullopt;
}

const Attribute* Operation::find(std::string_view name) const {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return nullptr;
  if (const auto* unreadable = std::get_if<Unreadable>(&found->second)) throw UnsupportedError(unreadable->reason);
  read_attributes_.insert(&found->second);
  return &found->second;
}

std::string_view Operation::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::optional<std::string> given = optional<std::string>(name);
  const auto* chosen = given ? std::ranges::find(choices, *given) : choices.begin();
  if (chosen == choices.end())
    fail<UnsupportedError>("the {} '{}' is not supported", name, printable(given.value_or("")));
  return *chosen;
}

int Operation::axis(const Value& x, int64_t fallback) const {
  return resolve_axis(integer("axis", fallback), x.shape());
}

void Operation::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) find(name);
}

void Operation::expect_default(std::string_view name, int64_t value) const {
  if (integer(name, value) != value) fail<UnsupportedError>("a '{}' other than {} is not supported", name, value);
}

Results Operation::call(std::string_view name) const {
  return translation_.call(*required<std::shared_ptr<const Subgraph>>(name));
}

void Operation::check_all_read() const {
  for (const auto& [name, attribute] : node_.attributes) {
    if (!read_attributes_.contains(&attribute))
      fail<UnsupportedError>("the attribute '{}' is unknown or not supported", printable(name));
  }
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index] && !input_was_read_[index]) fail<UnsupportedError>("input {} is not supported", index);
  }
}

Shape to_integers(const Tensor& tensor) {
  const auto copy = [](auto elements) { return Shape(elements.begin(), elements.end()); };
  return tensor.data_type() == DataType::i32 ? copy(tensor.data<int32_t>()) : copy(tensor.data<int64_t>());
}

double only_element(const Tensor& tensor) {
  if (tensor.size() != 1) fail("it needs one number, not {}", to_string(tensor.type()));
  return tensor.at(0);
}

std::vector<int> resolve_axes(const Shape& axes, int rank) {
  std::vector<int> resolved;
  for (const int64_t axis : axes) {
    if (axis < -rank || axis >= rank) fail("a tensor of rank {} has no axis {}", rank, axis);
    resolved.push_back(static_cast<int>(axis < 0 ? axis + rank : axis));
    if (std::ranges::count(resolved, resolved.back()) > 1) fail("axis {} is listed twice", axis);
  }
  return resolved;
}

Value channels_last(const Value& x) {
  return transpose(x, channels_last_order(x));
}

Value channels_first(const Value& x) {
  return transpose(x, inverse_order(channels_last_order(x)));
}

}  // namespace fusecl::onnx
