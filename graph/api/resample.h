// The tables behind every kind of resize.
#pragma once

#include <fusecl/ops.h>

namespace fusecl {

/// For each output cell along one axis, `taps` input cells and their weights. Indices are clamped when read.
struct ResampleTable {
  int64_t taps = 1;
  std::vector<int32_t> indices{};
  std::vector<double> weights{};
};

/// Where each of `outputs` cells lies along an axis of `inputs` cells, with cell `i` at position `i`.
std::vector<double> source_positions(int64_t inputs, int64_t outputs, ResizeCoordinates coordinates);

/// Interpolates between the two cells around each position.
ResampleTable linear_table(const std::vector<double>& positions);

/// Keys' cubic filter, at `distance` cells from its centre. A `coefficient` of -0.5 gives Catmull-Rom's.
double cubic_weight(double distance, double coefficient);

/// Takes one cell for each output.
ResampleTable nearest_table(std::vector<int32_t> indices);

/// Resamples [batch, height, width, channels] into its accumulator type. For integers the weights are fixed-point
/// numbers with `fraction_bits` bits, so that the result has twice as many, and each output's weights sum to one
/// exactly.
Value resample(const Value& x, const ResampleTable& rows, const ResampleTable& columns, int fraction_bits = 0);

/// Throws unless `x` is a picture that can be resized to `height` x `width`.
void check_resize(const Value& x, int64_t height, int64_t width);

}  // namespace fusecl
