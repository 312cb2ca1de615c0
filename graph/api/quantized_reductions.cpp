#include <algorithm>
#include <cmath>

#include "graph/api/append.h"
#include "graph/api/quantized_steps.h"
#include "graph/api/resample.h"
#include "graph/api/window.h"

namespace fusecl::quantized {
namespace {

constexpr int kResizeFractionBits = 10;
/// With two more bits, the first of `rescale`'s two roundings cannot move a mean onto a tie or across one.
constexpr int64_t kMeanHeadroom = 4;

void check_sum_fits(int64_t count, int64_t headroom) {
  const int64_t limit = INT32_MAX / UINT8_MAX / headroom;
  if (count > limit) fail<UnsupportedError>("a sum of {} elements is past the limit of {}", count, limit);
}

Value sum_or_mean(const Value& x, const ReduceOptions& options, const Output& output, bool is_mean) {
  const Output input = encoding_of(x);
  const Value sums = cast(fusecl::reduce_sum(x, options), DataType::i32);
  const int64_t count = x.type().size() / std::max<int64_t>(sums.type().size(), 1);
  check_sum_fits(count, 1);
  const auto divisor = static_cast<double>(is_mean ? std::max<int64_t>(count, 1) : 1);
  return store(rescale(offset(sums, -count * input.zero_point), input.scale / divisor / output.scale), output);
}

/// `source_positions`, from a step that is rounded to fixed point.
std::vector<double> stepped_positions(int64_t inputs, int64_t outputs, ResizeCoordinates coordinates) {
  constexpr int64_t kOne = 1 << kResizeFractionBits;
  const int64_t inset = coordinates == ResizeCoordinates::align_corners && outputs > 1 ? 1 : 0;
  const int64_t step = (kOne * (inputs - inset) + (outputs - inset) / 2) / (outputs - inset);
  const int64_t first = coordinates == ResizeCoordinates::half_pixel ? step / 2 - kOne / 2 : 0;
  std::vector<double> positions(outputs);
  for (int64_t cell = 0; cell < outputs; ++cell) positions[cell] = static_cast<double>(first + cell * step) / kOne;
  return positions;
}

}  // namespace

Value average_pool(const Value& x, const PoolOptions& options, const Output& output) {
  return compose("quantized::average_pool", {x}, [&] {
    const Output input = encoding_of(x);
    const ir::Window window = make_window(x, options);
    const Value sums = append(ir::Pool{ir::Pool::Kind::sum, window}, {x});
    const Tensor counts = window_cell_counts(x.shape(), window);
    std::vector<double> factors;
    for (const int32_t count : counts.data<int32_t>()) {
      check_sum_fits(count, kMeanHeadroom);
      factors.push_back(static_cast<double>(input.scale) / output.scale / kMeanHeadroom / std::max(count, 1));
    }
    const auto mean_of = [&](const Value& total) { return rescale(total * kMeanHeadroom, factors, counts.shape()); };
    // The mean of the stored values carries the zero point along.
    if (input.scale == output.scale && input.zero_point == output.zero_point) return narrow(mean_of(sums), output);
    return store(mean_of(sums - x.graph().constant(counts) * input.zero_point), output);
  });
}

Value reduce_sum(const Value& x, const ReduceOptions& options, const Output& output) {
  return compose("quantized::reduce_sum", {x}, [&] { return sum_or_mean(x, options, output, false); });
}

Value reduce_mean(const Value& x, const ReduceOptions& options, const Output& output) {
  return compose("quantized::reduce_mean", {x}, [&] { return sum_or_mean(x, options, output, true); });
}

Value softmax(const Value& x, const SoftmaxOptions& options, const Output& output) {
  return compose("quantized::softmax", {x}, [&] {
    const double decay = std::abs(options.beta) * encoding_of(x).scale;
    Tensor table({DataType::f32, {UINT8_MAX + 1}});
    for (int distance = 0; distance <= UINT8_MAX; ++distance) table.set(distance, std::exp(-decay * distance));

    const ReduceOptions along{.axes = {options.axis}, .keep_dims = true};
    const Value stored = cast(x, DataType::i32);
    const Value peak = cast(options.beta < 0 ? reduce_min(x, along) : reduce_max(x, along), DataType::i32);
    const Value distances = options.beta < 0 ? stored - peak : peak - stored;
    const Value exponentials = gather(x.graph().constant(table), distances);
    return quantize(exponentials / fusecl::reduce_sum(exponentials, along), output);
  });
}

Value resize_bilinear(const Value& x, int64_t height, int64_t width, ResizeCoordinates coordinates) {
  return compose("quantized::resize_bilinear", {x}, [&] {
    check_resize(x, height, width);
    const auto positions = encoding_of(x).data_type == DataType::i8 ? stepped_positions : source_positions;
    const Value sums = resample(x, linear_table(positions(x.dim(1), height, coordinates)),
                                linear_table(positions(x.dim(2), width, coordinates)), kResizeFractionBits);
    // The weights add up to one, so the result needs no clamp.
    return cast_like(rescale(sums, std::ldexp(1, -2 * kResizeFractionBits)), x.type());
  });
}

}  // namespace fusecl::quantized
