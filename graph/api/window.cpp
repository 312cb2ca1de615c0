#include "graph/api/window.h"

#include <algorithm>

#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/limits.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

/// The cells in bounds for each place of a window along an axis of `size` cells; one entry if all are the same.
Shape cell_counts_along(int64_t size, const ir::WindowAxis& along) {
  computed_count("an average pool's table", (size + along.pad_before + along.pad_after) / along.stride, kMaxTableCells);
  Shape counts;
  for (int64_t start = -along.pad_before; start + along.span() <= size + along.pad_after; start += along.stride) {
    const int64_t first = ceil_div(std::max<int64_t>(-start, 0), along.dilation);
    const int64_t end = std::min(along.size, ceil_div(std::max<int64_t>(size - start, 0), along.dilation));
    counts.push_back(std::max<int64_t>(end - first, 0));
  }
  if (std::ranges::count(counts, counts.empty() ? 0 : counts[0]) == std::ssize(counts)) counts.resize(1);
  return counts;
}

}  // namespace

int spatial_rank(const Value& x) {
  if (x.rank() < 3 || x.rank() > 5) fail("it takes [batch, spatial..., channels] with one to three spatial axes");
  return x.rank() - 2;
}

Shape for_each_spatial_axis(const Shape& option, std::string_view name, int count, int64_t least) {
  Shape values = option.empty() ? Shape(count, least) : option;
  if (std::ssize(values) != count) fail("the {} {} needs {} entries", name, to_string(option), count);
  if (std::ranges::min(values) < least || std::ranges::max(values) > kMaxElements) {
    fail("the {} {} is out of range", name, to_string(option));
  }
  return values;
}

ir::Window make_window(const Value& x, const PoolOptions& options) {
  const int count = spatial_rank(x);
  if (options.window.empty()) fail("it needs a window");
  if (options.padding == Padding::same && !(options.pad_before.empty() && options.pad_after.empty())) {
    fail("'same' padding cannot be combined with pad_before or pad_after");
  }
  const Shape size = for_each_spatial_axis(options.window, "window", count, 1);
  const Shape stride = for_each_spatial_axis(options.stride, "stride", count, 1);
  const Shape dilation = for_each_spatial_axis(options.dilation, "dilation", count, 1);
  const Shape before = for_each_spatial_axis(options.pad_before, "padding", count, 0);
  const Shape after = for_each_spatial_axis(options.pad_after, "padding", count, 0);
  ir::Window window;
  for (int axis = 0; axis < count; ++axis) {
    ir::WindowAxis along{size[axis], stride[axis], dilation[axis], before[axis], after[axis]};
    if (options.padding == Padding::same) {
      const int64_t cells = x.dim(axis + 1);
      const int64_t total =
          std::max<int64_t>((ceil_div(cells, along.stride) - 1) * along.stride + along.span() - cells, 0);
      along.pad_before = total / 2;
      along.pad_after = total - along.pad_before;
    }
    window.push_back(along);
  }
  return window;
}

ir::Window make_window(const Value& x, const Value& weights, const ConvOptions& options) {
  if (weights.rank() != spatial_rank(x) + 2) fail("the weights must be [outputs, window..., channels / groups]");
  return make_window(x, {.window = Shape(weights.shape().begin() + 1, weights.shape().end() - 1),
                         .stride = options.stride,
                         .dilation = options.dilation,
                         .padding = options.padding,
                         .pad_before = options.pad_before,
                         .pad_after = options.pad_after});
}

Tensor window_cell_counts(const Shape& picture, const ir::Window& window) {
  Shape shape;
  std::vector<double> counts{1};
  for (size_t axis = 0; axis < window.size(); ++axis) {
    const Shape along = cell_counts_along(picture[axis + 1], window[axis]);
    shape.push_back(std::ssize(along));
    std::vector<double> products;
    products.reserve(computed_count("an average pool's table", element_count(shape), kMaxTableCells));
    for (const double outer : counts) {
      for (const int64_t inner : along) products.push_back(outer * static_cast<double>(inner));
    }
    counts = std::move(products);
  }
  shape.push_back(1);
  Tensor result({DataType::i32, counts.size() == 1 ? Shape{} : shape});
  for (int64_t index = 0; index < result.size(); ++index) result.set(index, counts[index]);
  return result;
}

Value window_mean(const Value& x, const ir::Window& window, const Tensor& counts) {
  expect_float(x);
  Tensor factors = counts.converted(DataType::f32).clone();
  for (float& factor : factors.data<float>()) factor = 1 / std::max(factor, 1.0F);
  return cast(append(ir::Pool{ir::Pool::Kind::sum, window}, {x}) * table_constant(x.graph(), factors), x.data_type());
}

Value normalize_local_response(const Value& x, int axis, const LocalResponseOptions& options) {
  expect_float(x);
  axis = resolve_axis(axis, x.shape());
  const Value real = cast(x, DataType::f32);
  // The window slides along the axis, with all that shares a place on it side by side.
  const Value moved = swap_axes(real, axis, 0);
  const Value squares = reshape(square(moved), {1, x.dim(axis), element_count(moved.shape(), 1, x.rank())});
  const int64_t size = std::min(options.size, 2 * x.dim(axis) + 1);
  const ir::Window neighbours = make_window(squares, {.window = {size}, .padding = Padding::same});
  const Value sums =
      swap_axes(reshape(append(ir::Pool{ir::Pool::Kind::sum, neighbours}, {squares}), moved.shape()), axis, 0);
  return cast(real * pow(sums * options.alpha + options.bias, -options.beta), x.data_type());
}

Value max_pool(const Value& x, const PoolOptions& options) {
  return compose("max_pool", {x}, [&] { return append(ir::Pool{ir::Pool::Kind::max, make_window(x, options)}, {x}); });
}

Value average_pool(const Value& x, const PoolOptions& options) {
  return compose("average_pool", {x}, [&] {
    const ir::Window window = make_window(x, options);
    return window_mean(x, window, window_cell_counts(x.shape(), window));
  });
}

}  // namespace fusecl
