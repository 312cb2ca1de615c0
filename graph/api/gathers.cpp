#include "graph/api/gathers.h"

#include <algorithm>
#include <numeric>

#include "graph/api/append.h"
#include "graph/limits.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

/// x[coordinates[0], coordinates[1], ...], with coordinates that broadcast, and that count as for `gather`.
Value gather_at(const Value& x, const std::vector<Value>& coordinates) {
  const auto count = static_cast<int>(coordinates.size());
  Value row = x.graph().scalar(0, DataType::i32);
  for (int axis = 0; axis < count; ++axis) {
    const Value& given = coordinates[axis];
    const auto size = static_cast<double>(x.dim(axis));
    if (given.data_type() != DataType::i32 && given.data_type() != DataType::i64) fail("indices must be i32 or i64");
    const Value inside = maximum(minimum(select(less(given, 0), given + size, given), size - 1), 0);
    row = row * size + cast(inside, DataType::i32);
  }
  Shape rows(x.shape().begin() + count, x.shape().end());
  rows.insert(rows.begin(), element_count(x.shape(), 0, count));
  return gather(reshape(x, rows), row);
}

}  // namespace

Value counting(const Graph& graph, const Shape& shape) {
  computed_count("a table of positions", element_count(shape));
  Tensor positions({DataType::i32, shape});
  const std::span<int32_t> elements = positions.data<int32_t>();
  std::iota(elements.begin(), elements.end(), 0);
  return table_constant(graph, positions);
}

Value positions_along(const Value& x, int axis) {
  return counting(x.graph(), along_axis(x.dim(axis), resolve_axis(axis, x.shape()), x.rank()));
}

Value gather_by_coordinates(const Value& x, const Value& indices, int64_t batch_axes) {
  if (batch_axes < 0 || batch_axes >= indices.rank() || batch_axes + indices.dim(-1) > x.rank() ||
      !std::equal(x.shape().begin(), x.shape().begin() + batch_axes, indices.shape().begin())) {
    fail("{} cannot index {} behind {} batch axes", to_string(indices.shape()), to_string(x.shape()), batch_axes);
  }
  const auto indexed = static_cast<int>(batch_axes + indices.dim(-1));
  std::vector<Value> coordinates;
  for (int axis = 0; axis < indexed; ++axis) {
    const int64_t column = axis - batch_axes;
    coordinates.push_back(column < 0 ? positions_along(indices, axis) : slice(indices, -1, column, column + 1));
  }
  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  shape.insert(shape.end(), x.shape().begin() + indexed, x.shape().end());
  return reshape(gather_at(x, coordinates), shape);
}

Value gather_elements(const Value& x, const Value& indices, int axis) {
  return compose("gather_elements", {x, indices}, [&] {
    axis = resolve_axis(axis, x.shape());
    if (indices.rank() != x.rank()) fail("the indices must have the data's rank");
    std::vector<Value> coordinates;
    for (int other = 0; other < x.rank(); ++other) {
      if (other != axis && indices.dim(other) > x.dim(other))
        fail("the indices are longer than the data along axis {}", other);
      coordinates.push_back(other == axis ? indices : positions_along(indices, other));
    }
    return gather_at(x, coordinates);
  });
}

}  // namespace fusecl
