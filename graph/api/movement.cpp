#include <fusecl/ops.h>

#include <algorithm>

#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/limits.h"
#include "utils/data_type.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

/// The cell of an axis of `size` cells that `mode` shows at `position`, which may lie outside it.
int64_t source_cell(int64_t position, int64_t size, PadMode mode) {
  if (mode == PadMode::edge || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t mirrored_period = mode == PadMode::reflect ? 2 * size - 2 : 2 * size;
  const int64_t period = mode == PadMode::wrap ? size : mirrored_period;
  const int64_t phase = (position % period + period) % period;
  if (phase < size) return phase;
  return mode == PadMode::reflect ? period - phase : period - 1 - phase;
}

double stored_value(double real, const TensorType& type) {
  const Quantization& quantization = type.quantization;
  if (quantization.empty()) return real;
  if (quantization.per_axis()) fail<UnsupportedError>("it takes one scale for the whole tensor");
  // A scale may be 0.
  return real == 0 ? quantization.zero_points[0] : nearest_stored_value(real, type);
}

void expect_blocks(const Value& x, int64_t block) {
  expect_two_spatial_axes(x);
  if (block < 1 || block > 1 << 15) fail("a block of {} is out of range", block);
}

}  // namespace

Value reshape(const Value& x, Shape shape) {
  return compose("reshape", {x}, [&] {
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
      Shape rest = shape;
      rest[open - shape.begin()] = 1;
      if (std::ranges::count(rest, -1) > 0) fail("{} has more than one -1", to_string(shape));
      const int64_t known = element_count(rest);
      if (known == 0 || x.type().size() % known != 0) fail("its elements do not fill {}", to_string(shape));
      *open = x.type().size() / known;
    }
    return shape == x.shape() ? x : append(ir::Reshape{shape}, {x});
  });
}

Value flatten(const Value& x) {
  return compose("flatten", {x}, [&] {
    const int64_t batch = x.dim(0);
    return reshape(x, {batch, element_count(x.shape(), 1, x.rank())});
  });
}

Value transpose(const Value& x, std::vector<int> order) {
  for (int& axis : order) axis += axis < 0 ? x.rank() : 0;
  return append(ir::Transpose{std::move(order)}, {x});
}

Value slice(const Value& x, int axis, int64_t begin, int64_t end, int64_t step) {
  return compose("slice", {x}, [&] {
    axis = resolve_axis(axis, x.shape());
    if (step == 0) fail("the step must not be 0");
    step = std::clamp(step, -kMaxElements, kMaxElements);
    const int64_t size = x.dim(axis);
    const int64_t lowest = step > 0 ? 0 : -1;
    const auto resolve = [&](int64_t bound) {
      return std::clamp(bound < 0 ? bound + size : bound, lowest, size + lowest);
    };
    const int64_t distance = step > 0 ? resolve(end) - resolve(begin) : resolve(begin) - resolve(end);
    ir::Slice op{Shape(x.rank()), Shape(x.rank(), 1), x.shape()};
    op.begin[axis] = resolve(begin);
    op.shape[axis] = ceil_div(std::max<int64_t>(distance, 0), std::abs(step));
    op.step[axis] = op.shape[axis] > 1 ? step : 1;
    return append(op, {x});
  });
}

Value broadcast_to(const Value& x, Shape shape) {
  return compose("broadcast_to", {x}, [&] { return shape == x.shape() ? x : append(ir::Broadcast{shape}, {x}); });
}

Value tile(const Value& x, const Shape& repeats) {
  return compose("tile", {x}, [&] {
    if (std::ssize(repeats) != x.rank()) fail("{} needs one entry for each axis", to_string(repeats));
    static_cast<void>(element_count(repeats));
    Shape spaced;
    Shape repeated;
    Shape merged;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (repeats[axis] != 1) {
        spaced.push_back(1);
        repeated.push_back(repeats[axis]);
      }
      spaced.push_back(x.dim(axis));
      repeated.push_back(x.dim(axis));
      merged.push_back(repeats[axis] * x.dim(axis));
    }
    return reshape(broadcast_to(reshape(x, spaced), repeated), merged);
  });
}

Value depth_to_space(const Value& x, int64_t block) {
  return compose("depth_to_space", {x}, [&] {
    expect_blocks(x, block);
    if (x.dim(3) % (block * block) != 0) fail("the channels do not divide into blocks of {0} x {0}", block);
    const int64_t channels = x.dim(3) / (block * block);
    const Value blocks = reshape(x, {x.dim(0), x.dim(1), x.dim(2), block, block, channels});
    return reshape(transpose(blocks, {0, 1, 3, 2, 4, 5}), {x.dim(0), x.dim(1) * block, x.dim(2) * block, channels});
  });
}

Value space_to_depth(const Value& x, int64_t block) {
  return compose("space_to_depth", {x}, [&] {
    expect_blocks(x, block);
    if (x.dim(1) % block != 0 || x.dim(2) % block != 0)
      fail("the picture does not divide into blocks of {0} x {0}", block);
    const int64_t height = x.dim(1) / block;
    const int64_t width = x.dim(2) / block;
    const Value blocks = reshape(x, {x.dim(0), height, block, width, block, x.dim(3)});
    return reshape(transpose(blocks, {0, 1, 3, 2, 4, 5}), {x.dim(0), height, width, block * block * x.dim(3)});
  });
}

Value pad(const Value& x, const PadOptions& options) {
  return compose("pad", {x}, [&] {
    const ir::Pad op{options.before, options.after, stored_value(options.value, x.type())};
    if (options.mode == PadMode::constant) return append(op, {x});
    const TensorType padded = op.infer({&x.type(), 1});
    static_cast<void>(element_count(padded.shape));
    Value result = x;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (padded.shape[axis] == x.dim(axis)) continue;
      if (x.dim(axis) == 0) fail("axis {} is empty", axis);
      std::vector<int32_t> cells(computed_count("a padded axis", padded.shape[axis]));
      for (int64_t cell = 0; cell < std::ssize(cells); ++cell) {
        cells[cell] = static_cast<int32_t>(source_cell(cell - options.before[axis], x.dim(axis), options.mode));
      }
      result = gather(result, table_constant(x.graph(), Tensor({padded.shape[axis]}, cells)), axis);
    }
    return result;
  });
}

Value concatenate(const std::vector<Value>& parts, int axis) {
  return compose("concatenate", parts, [&] {
    if (parts.empty()) fail("it needs an operand");
    return append(ir::Concat{resolve_axis(axis, parts[0].shape())}, parts);
  });
}

Value gather(const Value& x, const Value& indices, int axis) {
  return compose("gather", {x, indices}, [&] {
    return append(ir::Gather{resolve_axis(axis, x.shape())}, {x, indices});
  });
}

}  // namespace fusecl
