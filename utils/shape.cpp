#include "utils/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "utils/fail.h"

namespace fusecl {
namespace {

/// Far enough from 2^63 that a count may still be multiplied by a size in bytes or by a depth.
constexpr int64_t kMaxUnstoredElements = int64_t{1} << 44;

int64_t count_up_to(int64_t limit, std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) {
    fail<UnsupportedError>("a tensor has {} dimensions; the limit is {}", shape.size(), kMaxRank);
  }
  // Zeros are set aside so that every partial product of an empty tensor's shape is within the limit too.
  int64_t count = 1;
  const bool empty = std::ranges::count(shape, 0) > 0;
  if (empty) limit = kMaxElements;
  for (const int64_t dimension : shape) {
    if (dimension < 0) fail("the shape [{}] has a negative dimension", fmt::join(shape, ", "));
    if (dimension > std::min(limit / count, kMaxElements)) {
      fail<UnsupportedError>("the shape [{}] is past the limit of {} elements", fmt::join(shape, ", "), kMaxElements);
    }
    count *= std::max<int64_t>(dimension, 1);
  }
  return empty ? 0 : count;
}

}  // namespace

int64_t element_count(std::span<const int64_t> shape) {
  return count_up_to(kMaxElements, shape);
}

int64_t TensorType::size() const {
  return count_up_to(kMaxUnstoredElements, shape);
}

int64_t element_count(const Shape& shape, int first, int last) {
  return element_count(std::span(shape).subspan(first, last - first));
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape result = a;
  const size_t skipped = a.size() - b.size();
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& dimension = result[skipped + axis];
    if (dimension == 1) dimension = b[axis];
    if (b[axis] != dimension && b[axis] != 1) return std::nullopt;
  }
  return result;
}

int resolve_axis(int64_t axis, const Shape& shape) {
  const int64_t rank = std::ssize(shape);
  if (axis < -rank || axis >= rank) fail("axis {} is outside the shape {}", axis, to_string(shape));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> all_axes(int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::vector<int> inverse_order(const std::vector<int>& order) {
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Shape with_rank(Shape shape, int rank) {
  if (rank > std::ssize(shape)) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Shape with_last(Shape shape, std::initializer_list<int64_t> last) {
  shape.insert(shape.end(), last);
  return shape;
}

Shape prepended(int64_t first, Shape rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

Shape along_axis(int64_t size, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = size;
  return shape;
}

}  // namespace fusecl
