// A sparse tensor is a tree with one level for each axis, and one more for each axis that is cut into blocks.
// A dense level has every child. A compressed level lists the children of node `n` in
// indices[segments[n] .. segments[n + 1]]. The leaves, in order, are the stored elements.
#include "frontends/tflite/sparse.h"

#include <algorithm>
#include <numeric>

#include "frontends/tflite/lists.h"
#include "graph/limits.h"
#include "utils/shape.h"

namespace fusecl::tflite {
namespace {

struct Level {
  int64_t size = 0;
  int64_t stride = 0;  ///< between neighbouring children, in elements of the dense tensor
  bool compressed = false;
  std::vector<int64_t> segments{};
  std::vector<int64_t> indices{};
};

void expect(bool condition) {
  if (!condition) fail("the layout of a sparse constant is damaged");
}

std::vector<int64_t> read_indices(schema::IndexVector type, const void* table) {
  expect(table != nullptr);
  if (type == schema::IndexVector::Int32Vector)
    return numbers(static_cast<const schema::Int32Vector*>(table)->values());
  if (type == schema::IndexVector::Uint16Vector)
    return numbers(static_cast<const schema::Uint16Vector*>(table)->values());
  expect(type == schema::IndexVector::Uint8Vector);
  return numbers(static_cast<const schema::Uint8Vector*>(table)->values());
}

std::vector<Level> read_levels(const Shape& shape, const schema::SparsityParameters& sparsity) {
  const std::vector<int64_t> order = numbers(sparsity.traversal_order());
  const std::vector<int64_t> blocked_axes = numbers(sparsity.block_map());
  const auto dimensions = entries(sparsity.dimensions());
  const int rank = static_cast<int>(shape.size());
  std::vector<int64_t> every_axis(shape.size() + blocked_axes.size());
  std::iota(every_axis.begin(), every_axis.end(), 0);
  expect(blocked_axes.size() <= shape.size() && dimensions.size() == order.size() &&
         std::ranges::is_permutation(order, every_axis));

  std::vector<Level> by_axis;
  by_axis.reserve(order.size());
  for (int axis = 0; axis < rank; ++axis) by_axis.push_back({shape[axis], element_count(shape, axis + 1, rank)});
  for (const int64_t axis : blocked_axes) {
    const int64_t block = dimensions[std::ranges::find(order, std::ssize(by_axis)) - order.begin()]->dense_size();
    expect(axis >= 0 && axis < rank && block > 0 && by_axis[axis].size % block == 0);
    by_axis.push_back({block, by_axis[axis].stride});
    by_axis[axis].size /= block;
    by_axis[axis].stride *= block;
  }

  std::vector<Level> levels;
  for (const schema::DimensionMetadata* dimension : dimensions) {
    Level& level = levels.emplace_back(by_axis[order[levels.size()]]);
    level.compressed = dimension->format() != schema::DimensionFormat::DENSE;
    if (!level.compressed) continue;
    level.segments = read_indices(dimension->segments_type(), dimension->segments());
    level.indices = read_indices(dimension->indices_type(), dimension->indices());
    expect(!level.segments.empty() && std::ranges::is_sorted(level.segments) && level.segments.front() >= 0 &&
           level.segments.back() <= std::ssize(level.indices));
  }
  return levels;
}

/// Copies the leaves below `node`, which is the first of them to lie at `offset` or later in `dense`.
void scatter(std::span<const Level> levels, int64_t node, int64_t offset, std::span<const uint8_t> stored,
             Tensor& dense) {
  if (levels.empty()) {
    const size_t size = size_of(dense.data_type());
    expect(static_cast<size_t>(node) < stored.size() / size);
    std::memcpy(&dense.bytes()[offset * size], &stored[node * size], size);
    return;
  }
  const Level& level = levels.front();
  expect(!level.compressed || node + 1 < std::ssize(level.segments));
  const int64_t first = level.compressed ? level.segments[node] : node * level.size;
  const int64_t last = level.compressed ? level.segments[node + 1] : first + level.size;
  for (int64_t child = first; child < last; ++child) {
    const int64_t index = level.compressed ? level.indices[child] : child - first;
    expect(index >= 0 && index < level.size);
    scatter(levels.subspan(1), child, offset + index * level.stride, stored, dense);
  }
}

}  // namespace

Tensor densify(TensorType type, const schema::SparsityParameters& sparsity, std::span<const uint8_t> stored) {
  expect(type.data_type != DataType::boolean && computed_count("a sparse tensor", type.size()) > 0);
  const std::vector<Level> levels = read_levels(type.shape, sparsity);
  Tensor dense(std::move(type));
  scatter(levels, 0, 0, stored, dense);
  return dense;
}

}  // namespace fusecl::tflite
