// Arithmetic on shapes.
#pragma once

#include <fusecl/tensor.h>

#include <optional>

namespace fusecl {

/// The product of dimensions [first, last).
int64_t element_count(const Shape& shape, int first, int last);

/// The shape that both broadcast to under NumPy's rules, if there is one.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);

/// `axis` counted from the front; a negative one counts from the back. Throws if `shape` has no such axis.
int resolve_axis(int64_t axis, const Shape& shape);

/// 0, 1, ..., rank - 1.
std::vector<int> all_axes(int rank);

/// The order of axes that undoes a transposition by `order`.
std::vector<int> inverse_order(const std::vector<int>& order);

/// `values[order[0]], values[order[1]], ...`
template <class T>
std::vector<T> permuted(const std::vector<T>& values, const std::vector<int>& order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const int axis : order) result.push_back(values[axis]);
  return result;
}

/// `shape` with leading ones up to `rank`, as broadcasting sees it.
Shape with_rank(Shape shape, int rank);

/// `shape` with the dimensions `last` behind it.
Shape with_last(Shape shape, std::initializer_list<int64_t> last);

/// `first`, and then `rest`.
Shape prepended(int64_t first, Shape rest);

/// The shape of `rank` axes that has `size` elements along `axis`, and one along the others.
Shape along_axis(int64_t size, int axis, int rank);

}  // namespace fusecl
