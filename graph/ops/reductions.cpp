#include "graph/ops/reductions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "utils/data_type.h"
#include "utils/shape.h"

namespace fusecl::ir {

std::string_view Reduce::name() const {
  constexpr std::array kNames{"reduce_sum", "reduce_product", "reduce_max", "reduce_min"};
  return kNames.at(static_cast<size_t>(kind));
}

TensorType Reduce::infer(Operands operands) const {
  expect_count(operands, 1);
  const TensorType& source = operands[0];
  if (source.data_type == DataType::boolean) fail("it takes numbers");
  if (axis_count < 1) fail("it needs an axis");
  expect_axis(source, axis);
  expect_axis(source, axis + axis_count - 1);
  Shape shape = source.shape;
  std::fill_n(shape.begin() + axis, axis_count, 1);
  if (kind == Kind::max || kind == Kind::min) return moved(source, shape);
  return {accumulator_type(source.data_type), shape};
}

RowShape Reduce::rows_of(const Shape& operand) const {
  const int end = axis + axis_count;
  return {element_count(operand, 0, axis), element_count(operand, axis, end),
          element_count(operand, end, static_cast<int>(operand.size()))};
}

double Reduce::identity() const {
  constexpr std::array<double, 4> kIdentities{0, 1, -HUGE_VAL, HUGE_VAL};
  return kIdentities.at(static_cast<size_t>(kind));
}

TensorType RunningSum::infer(Operands operands) const {
  return {Reduce{Reduce::Kind::sum, axis}.infer(operands).data_type, operands[0].shape};
}

TensorType Softmax::infer(Operands operands) const {
  expect_count(operands, 1);
  expect_axis(operands[0], axis);
  if (!is_float(operands[0].data_type)) fail("it takes floats");
  return operands[0];
}

}  // namespace fusecl::ir
