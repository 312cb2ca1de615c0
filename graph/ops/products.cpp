#include "graph/ops/products.h"

#include <algorithm>

#include "utils/data_type.h"
#include "utils/shape.h"

namespace fusecl::ir {
namespace {

DataType product_type(Operands operands, const ZeroPoints& zero_points) {
  expect_count(operands, 2);
  const DataType lhs = operands[0].data_type;
  const DataType rhs = operands[1].data_type;
  const bool legal =
      is_float(lhs) ? rhs == lhs || is_8_bit_integer(rhs) : is_8_bit_integer(lhs) && is_8_bit_integer(rhs);
  if (!legal) fail("it takes floats of one type, 8-bit integers, or floats with 8-bit weights");
  check_zero_point(lhs, zero_points.lhs);
  check_zero_point(rhs, zero_points.rhs);
  return is_float(lhs) ? lhs : DataType::i32;
}

/// Kernels work out a window's offset in 32 bits even where it lies in the padding, and count its cells in as many.
void check_reach(const Shape& picture, const Window& window) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  double reach = real(picture[0]);
  double cells = 1;
  for (size_t axis = 0; axis < window.size(); ++axis) {
    reach = reach * real(picture[axis + 1]) + real(window[axis].pad_before + window[axis].pad_after);
    cells *= real(window[axis].size);
  }
  if (std::max(reach * real(picture.back()), cells) > kMaxElements) {
    fail<UnsupportedError>("the window, or the picture with its padding, is past the limit of {} elements",
                           kMaxElements);
  }
}

Shape windowed_shape(const Shape& picture, const Window& window) {
  if (window.empty() || window.size() > 3) fail<UnsupportedError>("a window has one to three axes");
  if (picture.size() != window.size() + 2)
    fail("a window of {} axes needs a rank of {}", window.size(), window.size() + 2);
  Shape shape = picture;
  for (size_t axis = 0; axis < window.size(); ++axis) {
    const WindowAxis& along = window[axis];
    if (std::min({along.size, along.stride, along.dilation}) < 1) fail("size, stride and dilation must be positive");
    if (std::min(along.pad_before, along.pad_after) < 0) fail("padding must not be negative");
    if (std::max({along.size, along.stride, along.dilation, along.pad_before, along.pad_after}) > kMaxElements / 4) {
      fail<UnsupportedError>("the window's attributes are past the limit of {}", kMaxElements / 4);
    }
    const int64_t padded = picture[axis + 1] + along.pad_before + along.pad_after;
    if (padded < along.span()) fail("a window of {} cells does not fit {} padded cells", along.span(), padded);
    shape[axis + 1] = (padded - along.span()) / along.stride + 1;
  }
  check_reach(picture, window);
  return shape;
}

}  // namespace

TensorType MatMul::infer(Operands operands) const {
  const DataType type = product_type(operands, zero_points);
  const Shape& lhs = operands[0].shape;
  const Shape& rhs = operands[1].shape;
  if (lhs.size() < 2 || rhs.size() < 2) fail("it takes matrices");
  if (lhs.back() != rhs[rhs.size() - 2]) fail("the inner dimensions differ");
  std::optional<Shape> shape = broadcast_shapes({lhs.begin(), lhs.end() - 2}, {rhs.begin(), rhs.end() - 2});
  if (!shape) fail("the batch dimensions do not broadcast");
  shape->insert(shape->end(), {lhs[lhs.size() - 2], rhs.back()});
  return {type, *shape};
}

TensorType Conv::infer(Operands operands) const {
  const DataType type = product_type(operands, zero_points);
  const Shape& picture = operands[0].shape;
  const Shape& weights = operands[1].shape;
  Shape shape = windowed_shape(picture, window);
  if (weights.size() != picture.size()) fail("the weights must be [outputs, window..., channels / groups]");
  for (size_t axis = 0; axis < window.size(); ++axis) {
    if (weights[axis + 1] != window[axis].size) fail("the weights do not have the window's size");
  }
  if (groups < 1 || weights[0] % groups != 0) fail("{} outputs do not divide into {} groups", weights[0], groups);
  if (picture.back() % groups != 0 || weights.back() != picture.back() / groups) {
    fail("the input has {} channels, but the weights take {} for each of {} groups", picture.back(), weights.back(),
         groups);
  }
  shape.back() = weights[0];
  return {type, shape};
}

TensorType Pool::infer(Operands operands) const {
  expect_count(operands, 1);
  if (operands[0].data_type == DataType::boolean) fail("it takes numbers");
  Shape shape = windowed_shape(operands[0].shape, window);
  return kind == Kind::max ? moved(operands[0], shape) : TensorType{accumulator_type(operands[0].data_type), shape};
}

TensorType Resample::infer(Operands operands) {
  expect_count(operands, 5);
  const TensorType& picture = operands[0];
  if (picture.rank() != 4 || picture.shape[1] * picture.shape[2] == 0)
    fail("it takes [batch, height, width, channels]");
  TensorType result{accumulator_type(picture.data_type), picture.shape};
  for (const size_t axis : {1, 2}) {
    const TensorType& indices = operands[2 * axis - 1];
    const TensorType& weights = operands[2 * axis];
    if (indices.rank() != 2 || indices.shape[1] == 0 || indices.data_type != DataType::i32 ||
        weights != TensorType{result.data_type, indices.shape}) {
      fail("it takes i32 indices and {} weights, both [outputs, taps]", to_string(result.data_type));
    }
    result.shape[axis] = indices.shape[0];
  }
  return result;
}

}  // namespace fusecl::ir
