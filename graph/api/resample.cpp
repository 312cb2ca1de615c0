#include "graph/api/resample.h"

#include <algorithm>
#include <cmath>

#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/limits.h"
#include "utils/data_type.h"

namespace fusecl {
namespace {

Tensor weights_of(const ResampleTable& table, const TensorType& type, int fraction_bits) {
  Tensor weights(type);
  const auto fixed = [&](double real) { return std::round(std::ldexp(real, fraction_bits)); };
  double after = 0;
  // Fixed-point weights are differences of rounded running sums, so their rounding errors cancel.
  for (int64_t index = weights.size() - 1; index >= 0; --index) {
    if ((index + 1) % table.taps == 0) after = 0;
    const double weight = table.weights[index];
    weights.set(index, is_float(type.data_type) ? weight : fixed(after + weight) - fixed(after));
    after += weight;
  }
  return weights;
}

std::vector<int32_t> nearest_cells(int64_t inputs, int64_t outputs, ResizeCoordinates coordinates) {
  // In f32, as TensorFlow and PyTorch have it: on a border between cells, the rounding decides which is taken.
  const bool corners = coordinates == ResizeCoordinates::align_corners;
  const int64_t inset = corners && outputs > 1 ? 1 : 0;
  const float scale = static_cast<float>(inputs - inset) / static_cast<float>(outputs - inset);
  const float offset = coordinates == ResizeCoordinates::half_pixel ? 0.5F : 0;
  std::vector<int32_t> cells(outputs);
  for (int64_t cell = 0; cell < outputs; ++cell) {
    const float position = (static_cast<float>(cell) + offset) * scale;
    cells[cell] =
        static_cast<int32_t>(std::min(static_cast<int64_t>(corners ? std::round(position) : position), inputs - 1));
  }
  return cells;
}

}  // namespace

std::vector<double> source_positions(int64_t inputs, int64_t outputs, ResizeCoordinates coordinates) {
  const int64_t inset = coordinates == ResizeCoordinates::align_corners && outputs > 1 ? 1 : 0;
  const double offset = coordinates == ResizeCoordinates::half_pixel ? 0.5 : 0;
  std::vector<double> positions(outputs);
  for (int64_t cell = 0; cell < outputs; ++cell) {
    positions[cell] = (static_cast<double>(cell) + offset) * static_cast<double>(inputs - inset) /
                          static_cast<double>(outputs - inset) -
                      offset;
  }
  return positions;
}

ResampleTable linear_table(const std::vector<double>& positions) {
  ResampleTable table{.taps = 2};
  for (const double position : positions) {
    const double before = std::floor(position);
    table.indices.insert(table.indices.end(),
                         {from_double<int32_t>(before), from_double<int32_t>(std::ceil(position))});
    table.weights.insert(table.weights.end(), {1 - (position - before), position - before});
  }
  return table;
}

double cubic_weight(double distance, double coefficient) {
  const double x = std::abs(distance);
  if (x <= 1) return ((coefficient + 2) * x - (coefficient + 3)) * x * x + 1;
  return x < 2 ? coefficient * (((x - 5) * x + 8) * x - 4) : 0;
}

ResampleTable nearest_table(std::vector<int32_t> indices) {
  std::vector<double> ones(indices.size(), 1);
  return {1, std::move(indices), std::move(ones)};
}

Value resample(const Value& x, const ResampleTable& rows, const ResampleTable& columns, int fraction_bits) {
  const Graph graph = x.graph();
  std::vector<Value> operands{x};
  for (const ResampleTable* table : {&rows, &columns}) {
    const Shape shape{std::ssize(table->indices) / table->taps, table->taps};
    operands.push_back(table_constant(graph, Tensor(shape, table->indices)));
    operands.push_back(
        table_constant(graph, weights_of(*table, {accumulator_type(x.data_type()), shape}, fraction_bits)));
  }
  return append(ir::Resample{}, operands);
}

void check_resize(const Value& x, int64_t height, int64_t width) {
  expect_two_spatial_axes(x);
  if (height < 1 || width < 1) fail("{} x {} is no size for a picture", height, width);
  computed_count("a resized axis", std::max(height, width), kMaxTableCells);
  static_cast<void>(element_count(Shape{x.dim(0), height, width, x.dim(3)}));
}

Value resize_bilinear(const Value& x, int64_t height, int64_t width, ResizeCoordinates coordinates) {
  return compose("resize_bilinear", {x}, [&] {
    expect_float(x);
    check_resize(x, height, width);
    return cast_like(resample(x, linear_table(source_positions(x.dim(1), height, coordinates)),
                              linear_table(source_positions(x.dim(2), width, coordinates))),
                     x.type());
  });
}

Value resize_nearest(const Value& x, int64_t height, int64_t width, ResizeCoordinates coordinates) {
  return compose("resize_nearest", {x}, [&] {
    check_resize(x, height, width);
    return cast_like(resample(x, nearest_table(nearest_cells(x.dim(1), height, coordinates)),
                              nearest_table(nearest_cells(x.dim(2), width, coordinates))),
                     x.type());
  });
}

}  // namespace fusecl
