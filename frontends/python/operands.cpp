#include "frontends/python/operands.h"

#include "utils/shape.h"

namespace fusecl::python {

Value in_graph_of(const Value& other, const ValueLike& operand) {
  if (operand.is_none()) return {};
  if (nb::isinstance<Value>(operand)) return nb::cast<Value>(operand);
  return other.graph().constant(to_tensor(operand).clone());
}

Value beside(const Value& other, const ValueLike& operand) {
  if (operand.is_none() || nb::isinstance<Value>(operand)) return in_graph_of(other, operand);
  const auto is_plain = [](DataType type) { return size_of(type) > 1; };
  const TensorType wanted{other.data_type()};
  Tensor tensor = to_tensor(operand);
  if (is_plain(tensor.data_type()) && is_plain(wanted.data_type)) {
    tensor = with_context("cannot use the array beside " + to_string(other.type()),
                          [&] { return to_tensor(operand, &wanted); });
  }
  return other.graph().constant(tensor.clone());
}

Value first_value(const std::vector<ValueLike>& operands) {
  for (const ValueLike& operand : operands) {
    if (nb::isinstance<Value>(operand)) return nb::cast<Value>(operand);
  }
  fail("one of the operands must be a value of a graph");
}

Operand to_operand(const Value& other, const ValueLike& operand) {
  if (PyFloat_Check(operand.ptr()) || PyLong_Check(operand.ptr())) return nb::cast<double>(operand);
  return beside(other, operand);
}

Value apply(BinaryOperator binary, const ValueLike& a, const ValueLike& b) {
  const Value first = first_value({a, b});
  return binary(to_operand(first, a), to_operand(first, b));
}

Shape for_each_axis(const Sizes& sizes, int axes) {
  const auto* size = std::get_if<int64_t>(&sizes);
  return size != nullptr ? Shape(std::max(axes, 0), *size) : std::get<Shape>(sizes);
}

ReduceOptions reduce_options(const Value& x, const Axes& axis, bool keepdims) {
  return {axis ? to_list(*axis) : all_axes(x.rank()), keepdims};
}

}  // namespace fusecl::python
