#include "graph/api/axes.h"

#include <algorithm>

#include "utils/fail.h"
#include "utils/shape.h"

namespace fusecl {

void expect_two_spatial_axes(const Value& x) {
  if (x.rank() != 4) fail("it takes [batch, height, width, channels]");
}

std::vector<bool> axis_mask(const Value& x, const std::vector<int>& axes) {
  std::vector<bool> mask(x.rank());
  for (const int axis : axes) mask[resolve_axis(axis, x.shape())] = true;
  return mask;
}

Value swap_axes(const Value& x, int first, int second) {
  std::vector<int> order = all_axes(x.rank());
  std::swap(order[resolve_axis(first, x.shape())], order[resolve_axis(second, x.shape())]);
  return transpose(x, order);
}

Value with_new_axis(const Value& x, int64_t axis) {
  Shape shape = x.shape();
  shape.push_back(1);
  std::rotate(shape.begin() + resolve_axis(axis, shape), shape.end() - 1, shape.end());
  return reshape(x, shape);
}

Value without_axes(const Value& x, const std::vector<int>& axes) {
  const std::vector<bool> drops = axis_mask(x, axes);
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (drops[axis] && x.dim(axis) != 1) fail("axis {} of {} does not have size 1", axis, to_string(x.shape()));
    if (!drops[axis]) shape.push_back(x.dim(axis));
  }
  return reshape(x, shape);
}

Value squeezed(const Value& x, const std::vector<int>& listed) {
  if (!listed.empty()) return without_axes(x, listed);
  Shape shape = x.shape();
  std::erase(shape, 1);
  return reshape(x, shape);
}

Value reversed(const Value& x, int axis) {
  return slice(x, axis, -1, INT64_MIN, -1);
}

std::vector<Value> split_along(const Value& x, int axis, const Shape& sizes) {
  std::vector<Value> parts;
  int64_t begin = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > x.dim(axis) - begin) break;
    parts.push_back(slice(x, axis, begin, begin + size));
    begin += size;
  }
  if (parts.size() != sizes.size() || begin != x.dim(axis))
    fail("parts of {} do not add up to axis {} of {}", to_string(sizes), axis, to_string(x.shape()));
  return parts;
}

}  // namespace fusecl
