#include "graph/ops/movement.h"

#include <algorithm>

#include "utils/shape.h"

namespace fusecl::ir {
namespace {

void expect_one_for_each_axis(const TensorType& type, const Shape& values) {
  if (values.size() != type.shape.size()) fail("{} needs one entry for each axis", to_string(values));
}

}  // namespace

TensorType Reshape::infer(Operands operands) const {
  expect_count(operands, 1);
  if (TensorType{.shape = shape}.size() != operands[0].size())
    fail("{} has another number of elements", to_string(shape));
  return moved(operands[0], shape);
}

TensorType Transpose::infer(Operands operands) const {
  expect_count(operands, 1);
  const std::vector<int> axes = all_axes(operands[0].rank());
  if (!std::ranges::is_permutation(order, axes)) {
    fail("{} is not an order of its axes", to_string(Shape(order.begin(), order.end())));
  }
  TensorType result = operands[0];
  for (const int axis : axes) {
    result.shape[axis] = operands[0].shape[order[axis]];
    if (result.quantization.per_axis() && order[axis] == operands[0].quantization.axis) result.quantization.axis = axis;
  }
  return result;
}

TensorType Slice::infer(Operands operands) const {
  expect_count(operands, 1);
  const TensorType& source = operands[0];
  for (const Shape* values : {&begin, &step, &shape}) expect_one_for_each_axis(source, *values);
  if (element_count(shape) == 0) return moved(source, shape);
  for (int axis = 0; axis < source.rank(); ++axis) {
    const auto inside = [&](int64_t index) { return index >= 0 && index < source.shape[axis]; };
    if (step[axis] == 0 || step[axis] > kMaxElements || step[axis] < -kMaxElements || !inside(begin[axis]) ||
        !inside(begin[axis] + (shape[axis] - 1) * step[axis])) {
      fail("{} elements from {} in steps of {} do not fit axis {}", shape[axis], begin[axis], step[axis], axis);
    }
  }
  return moved(source, shape);
}

TensorType Broadcast::infer(Operands operands) const {
  expect_count(operands, 1);
  if (broadcast_shapes(operands[0].shape, shape) != shape) fail("it does not broadcast to {}", to_string(shape));
  return moved(operands[0], shape);
}

TensorType Pad::infer(Operands operands) const {
  expect_count(operands, 1);
  Shape shape = operands[0].shape;
  for (const Shape* amounts : {&before, &after}) {
    expect_one_for_each_axis(operands[0], *amounts);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t amount = (*amounts)[axis];
      if (amount < 0 || amount > kMaxElements) fail("a padding of {} is out of range", amount);
      shape[axis] += amount;
    }
  }
  return moved(operands[0], shape);
}

TensorType Concat::infer(Operands operands) const {
  if (operands.empty()) fail("it needs an operand");
  expect_axis(operands[0], axis);
  TensorType result = moved(operands[0], operands[0].shape);
  for (const TensorType& operand : operands.subspan(1)) {
    expect_axis(operand, axis);
    TensorType aligned = moved(operand, operand.shape);
    aligned.shape[axis] = result.shape[axis];
    if (aligned != result) fail("the operands must agree in type, quantization and every axis but {}", axis);
    result.shape[axis] += operand.shape[axis];
  }
  return result;
}

TensorType Gather::infer(Operands operands) const {
  expect_count(operands, 2);
  const TensorType& data = operands[0];
  const TensorType& indices = operands[1];
  expect_axis(data, axis);
  if (indices.data_type != DataType::i32 && indices.data_type != DataType::i64) fail("indices must be i32 or i64");
  if (data.shape[axis] == 0 && indices.size() > 0) fail("axis {} is empty", axis);
  Shape shape = data.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return moved(data, shape);
}

}  // namespace fusecl::ir
