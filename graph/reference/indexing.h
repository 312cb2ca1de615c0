// Walking over the elements of row-major tensors.
#pragma once

#include <fusecl/tensor.h>

#include <numeric>

namespace fusecl::reference {

/// Calls `visit` with every index of `shape`, in row-major order.
template <class Visit>
void for_each_index(const Shape& shape, const Visit& visit) {
  Shape index(shape.size());
  for (int64_t left = element_count(shape); left > 0; --left) {
    visit(index);
    for (auto axis = std::ssize(shape) - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
  }
}

/// How far apart neighbours lie along each of `rank` axes in a tensor of `shape`: 0 where it broadcasts.
inline Shape strides_of(const Shape& shape, size_t rank) {
  Shape strides(rank);
  int64_t stride = 1;
  for (size_t from_back = 1; from_back <= shape.size(); ++from_back) {
    const int64_t size = shape[shape.size() - from_back];
    strides[rank - from_back] = size == 1 ? 0 : stride;
    stride *= size;
  }
  return strides;
}

inline Shape strides_of(const Shape& shape) {
  return strides_of(shape, shape.size());
}

inline int64_t offset_of(const Shape& index, const Shape& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

/// Calls `visit` with the offset of every element of `shape` under `strides`, in row-major order.
template <class Visit>
void for_each_offset(const Shape& shape, const Shape& strides, const Visit& visit) {
  if (shape.empty()) return visit(0);
  for_each_index(Shape(shape.begin(), shape.end() - 1), [&](const Shape& row) {
    const int64_t start = offset_of(row, strides);
    for (int64_t column = 0; column < shape.back(); ++column) visit(start + column * strides.back());
  });
}

}  // namespace fusecl::reference
