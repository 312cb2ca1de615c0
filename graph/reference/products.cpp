#include <algorithm>
#include <array>
#include <numeric>

#include "graph/reference/indexing.h"
#include "graph/reference/numbers.h"
#include "graph/reference/operators.h"
#include "utils/math.h"
#include "utils/parallel.h"
#include "utils/shape.h"

namespace fusecl::reference {
namespace {

/// One side of a product. Doubles hold sums of 8-bit products exactly.
std::vector<double> factors(const Tensor& tensor, int32_t zero_point) {
  std::vector<double> values = widen<double>(tensor);
  for (double& value : values) value -= zero_point;
  return values;
}

double dot(const double* a, const double* b, int64_t length) {
  // Separate sums do not wait for each other, and fit in vectors.
  constexpr int64_t kSums = 8;
  const int64_t whole = length - length % kSums;
  const double rest = std::inner_product(a + whole, a + length, b + whole, 0.0);
  if (whole == 0) return rest;
  std::array<double, kSums> sums{};
  for (int64_t first = 0; first < whole; first += kSums) {
#pragma GCC unroll kSums
    for (int64_t lane = 0; lane < kSums; ++lane) sums[lane] += a[first + lane] * b[first + lane];
  }
  return rest + std::reduce(sums.begin(), sums.end());
}

/// Calls `visit(first, end)` on runs of a product's `columns` whose weights, `depth` for each, stay in a core's cache.
template <class Visit>
void for_each_run_of_columns(int64_t columns, int64_t depth, const Visit& visit) {
  constexpr int64_t kCachedWeights = 1 << 16;
  const int64_t length = kCachedWeights / (depth + 1) + 1;
  for (int64_t first = 0; first < columns; first += length) visit(first, std::min(first + length, columns));
}

Tensor store_sums(const std::vector<double>& sums, const TensorType& type) {
  return is_float(type.data_type) ? narrow(sums, type) : narrow(std::vector<int64_t>(sums.begin(), sums.end()), type);
}

/// Calls `visit(tap, source)` for the cells in bounds of the window at the result's index `place`. `tap` counts the
/// cells of the window and `source` the pixels of the picture, so far along the axes before `axis`.
template <class Visit>
void for_each_cell_at(const Shape& place, const Shape& picture, const ir::Window& window, size_t axis, int64_t tap,
                      int64_t source, const Visit& visit) {
  const ir::WindowAxis& along = window[axis];
  const int64_t length = picture[axis + 1];
  const int64_t start = place[axis + 1] * along.stride - along.pad_before;
  for (int64_t cell = start < 0 ? ceil_div(-start, along.dilation) : 0; cell < along.size; ++cell) {
    const int64_t position = start + cell * along.dilation;
    if (position >= length) break;
    if (axis + 1 == window.size()) {
      visit(tap * along.size + cell, source * length + position);
    } else {
      for_each_cell_at(place, picture, window, axis + 1, tap * along.size + cell, source * length + position, visit);
    }
  }
}

/// Calls `visit(pixel, tap, source)` for every cell in bounds of every window. `pixel` counts the pixels of the result.
/// Different pixels may be visited at once; `cell_cost` is about how many operations a visit takes.
template <class Visit>
void for_each_window_cell(const Shape& picture, const Shape& result, const ir::Window& window, int64_t cell_cost,
                          const Visit& visit) {
  const Shape pixels(result.begin(), result.end() - 1);
  const double operations = static_cast<double>(element_count(pixels)) *
                            static_cast<double>(most_cells_in_bounds(picture, window) * cell_cost);
  in_parallel(element_count(pixels), operations, [&](int64_t first, int64_t end) {
    int64_t pixel = -1;
    for_each_index(pixels, [&](const Shape& place) {
      if (++pixel < first || pixel >= end) return;
      for_each_cell_at(place, picture, window, 0, 0, place[0],
                       [&](int64_t tap, int64_t source) { visit(pixel, tap, source); });
    });
  });
}

}  // namespace

int64_t most_cells_in_bounds(const Shape& picture, const ir::Window& window) {
  int64_t cells = 1;
  for (size_t axis = 0; axis < window.size(); ++axis)
    cells *= std::min(window[axis].size, ceil_div(picture[axis + 1], window[axis].dilation));
  return cells;
}

Tensor compute(const ir::MatMul& op, Tensors operands, const TensorType& type) {
  const int64_t rows = type.shape[type.rank() - 2];
  const int64_t columns = type.shape.back();
  const int64_t depth = operands[0].shape().back();
  // With the right side transposed, both sides of each dot product are contiguous.
  ir::Transpose swap{all_axes(operands[1].type().rank())};
  std::iter_swap(swap.order.end() - 1, swap.order.end() - 2);
  const Tensor transposed = compute(swap, operands.subspan(1), swap.infer({&operands[1].type(), 1}));
  const std::vector<double> lhs = factors(operands[0], op.zero_points.lhs);
  const std::vector<double> rhs = factors(transposed, op.zero_points.rhs);

  const Shape lhs_strides = strides_of(operands[0].shape(), type.shape.size());
  const Shape rhs_strides = strides_of(transposed.shape(), type.shape.size());
  std::vector<double> sums(type.size());
  double* matrix = sums.data();
  for_each_index(Shape(type.shape.begin(), type.shape.end() - 2), [&](const Shape& item) {
    const double* left = lhs.data() + offset_of(item, lhs_strides);
    const double* right = rhs.data() + offset_of(item, rhs_strides);
    in_parallel(rows, static_cast<double>(rows * columns * depth), [&](int64_t first, int64_t end) {
      for_each_run_of_columns(columns, depth, [&](int64_t first_column, int64_t end_column) {
        for (int64_t row = first; row < end; ++row) {
          for (int64_t column = first_column; column < end_column; ++column)
            matrix[row * columns + column] = dot(left + row * depth, right + column * depth, depth);
        }
      });
    });
    matrix += rows * columns;
  });
  return store_sums(sums, type);
}

Tensor compute(const ir::Conv& op, Tensors operands, const TensorType& type) {
  const std::vector<double> picture = factors(operands[0], op.zero_points.lhs);
  const std::vector<double> weights = factors(operands[1], op.zero_points.rhs);
  const int64_t channels = operands[0].shape().back();
  const int64_t outputs = type.shape.back();
  const int64_t depth = channels / op.groups;
  const int64_t outputs_in_group = outputs / op.groups;
  const int64_t taps = element_count(operands[1].shape(), 1, type.rank() - 1);
  std::vector<double> sums(type.size());
  std::vector<int64_t> first_channels;
  for (int64_t output = 0; output < outputs; ++output) first_channels.push_back(output / outputs_in_group * depth);
  for_each_run_of_columns(outputs, taps * depth, [&](int64_t first, int64_t end) {
    const auto add_cell = [&](int64_t pixel, int64_t tap, int64_t source) {
      for (int64_t output = first; output < end; ++output) {
        sums[pixel * outputs + output] += dot(picture.data() + source * channels + first_channels[output],
                                              weights.data() + (output * taps + tap) * depth, depth);
      }
    };
    for_each_window_cell(operands[0].shape(), type.shape, op.window, (end - first) * depth, add_cell);
  });
  return store_sums(sums, type);
}

Tensor compute(const ir::Pool& op, Tensors operands, const TensorType& type) {
  const ir::ScalarOp combine = op.kind == ir::Pool::Kind::max ? ir::ScalarOp::maximum : ir::ScalarOp::add;
  const int64_t channels = type.shape.back();
  return with_wide_type(type.data_type, [&]<class Wide>(Wide) {
    const std::vector<Wide> picture = widen<Wide>(operands[0]);
    std::vector<Wide> results(type.size(), identity_of<Wide>(combine, type.data_type));
    for_each_window_cell(operands[0].shape(), type.shape, op.window, channels,
                         [&](int64_t pixel, int64_t, int64_t source) {
                           for (int64_t channel = 0; channel < channels; ++channel) {
                             Wide& result = results[pixel * channels + channel];
                             result = apply(combine, result, picture[source * channels + channel]);
                           }
                         });
    return narrow(results, type);
  });
}

Tensor compute(const ir::Resample& /*op*/, Tensors operands, const TensorType& type) {
  const Shape& shape = operands[0].shape();
  const std::span<const int32_t> rows = operands[1].data<int32_t>();
  const std::span<const int32_t> columns = operands[3].data<int32_t>();
  const int64_t row_taps = operands[1].shape()[1];
  const int64_t column_taps = operands[3].shape()[1];
  return with_wide_type(type.data_type, [&]<class Wide>(Wide) {
    const auto times = [](Wide a, Wide b) { return apply(ir::ScalarOp::multiply, a, b); };
    const std::vector<Wide> picture = widen<Wide>(operands[0]);
    const std::vector<Wide> row_weights = widen<Wide>(operands[2]);
    const std::vector<Wide> column_weights = widen<Wide>(operands[4]);
    std::vector<Wide> sums;
    sums.reserve(type.size());
    for_each_index(type.shape, [&](const Shape& index) {
      Wide sum = 0;
      for (int64_t i = index[1] * row_taps; i < (index[1] + 1) * row_taps; ++i) {
        for (int64_t j = index[2] * column_taps; j < (index[2] + 1) * column_taps; ++j) {
          const int64_t row = std::clamp<int64_t>(rows[i], 0, shape[1] - 1);
          const int64_t column = std::clamp<int64_t>(columns[j], 0, shape[2] - 1);
          const Wide cell = picture[((index[0] * shape[1] + row) * shape[2] + column) * shape[3] + index[3]];
          sum = apply(ir::ScalarOp::add, sum, times(times(row_weights[i], column_weights[j]), cell));
        }
      }
      sums.push_back(sum);
    });
    return narrow(sums, type);
  });
}

}  // namespace fusecl::reference
