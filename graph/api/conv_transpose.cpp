#include <fusecl/quantized.h>

#include <algorithm>
#include <numeric>

#include "graph/api/append.h"
#include "graph/api/products.h"
#include "graph/api/window.h"
#include "graph/limits.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

/// Tap `k` of input cell `i` lands on cell i * stride + k * dilation: in phase k * dilation % stride, and
/// k * dilation / stride steps after `i`. This is the window of stride 1 that looks that far back.
ir::WindowAxis phase_window(const ir::WindowAxis& along) {
  computed_count("a table of phases", along.size, kMaxTableCells);
  int64_t dilation = 0;
  for (int64_t tap = 0; tap < along.size; ++tap) dilation = std::gcd(dilation, tap * along.dilation / along.stride);
  dilation = std::max<int64_t>(dilation, 1);
  return {.size = (along.span() - 1) / along.stride / dilation + 1, .dilation = dilation};
}

/// Splits the weights' `axis` into [phase, tap of `phased`]. Taps that a phase lacks are zero.
Value split_into_phases(const Value& weights, int axis, const ir::WindowAxis& along, const ir::WindowAxis& phased,
                        int32_t zero_point) {
  computed_count("a table of phases", along.stride * phased.size, kMaxTableCells);
  Tensor taps = Tensor::filled({DataType::i32, {along.stride, phased.size}}, static_cast<double>(along.size));
  for (int32_t tap = 0; tap < along.size; ++tap) {
    const int64_t reach = tap * along.dilation;
    const int64_t place = phased.size - 1 - reach / along.stride / phased.dilation;
    taps.data<int32_t>()[reach % along.stride * phased.size + place] = tap;
  }
  ir::Pad one_zero{Shape(weights.rank()), Shape(weights.rank()), static_cast<double>(zero_point)};
  one_zero.after[axis] = 1;
  return gather(append(one_zero, {weights}), table_constant(weights.graph(), taps), axis);
}

/// For each channel of the phased result, the output that it belongs to.
std::vector<int32_t> output_of_each_channel(int64_t groups, int64_t phases, int64_t outputs_in_group) {
  std::vector<int32_t> outputs(
      computed_count("a table of phases", element_count(Shape{groups, phases, outputs_in_group}), kMaxTableCells));
  for (int64_t channel = 0; channel < std::ssize(outputs); ++channel) {
    const int64_t group = channel / (phases * outputs_in_group);
    outputs[channel] = static_cast<int32_t>(group * outputs_in_group + channel % outputs_in_group);
  }
  return outputs;
}

Quantization for_channels(const Quantization& quantization, const std::vector<int32_t>& outputs) {
  if (!quantization.per_axis()) return quantization;
  if (quantization.axis != 0) fail<UnsupportedError>("the weights' scales must lie along their outputs");
  return {permuted(quantization.scales, outputs), permuted(quantization.zero_points, outputs), 0};
}

}  // namespace

PhasedConv::PhasedConv(const Value& x, const Value& transposed_weights, const Value& transposed_bias,
                       const ConvTransposeOptions& transposed_options)
    : weights(transposed_weights) {
  const ConvTransposeOptions& given = transposed_options;
  const ir::Window window = make_window(x, weights,
                                        {.stride = given.stride,
                                         .dilation = given.dilation,
                                         .pad_before = given.pad_before,
                                         .pad_after = given.pad_after});
  const int count = spatial_rank(x);
  const Shape extra = for_each_spatial_axis(given.output_padding, "output padding", count, 0);
  const Shape sizes = for_each_spatial_axis(given.output_size, "output size", count, 1);
  const int64_t outputs = weights.dim(0);
  if (given.groups < 1 || outputs % given.groups != 0)
    fail("{} outputs do not divide into {} groups", outputs, given.groups);
  const std::optional<int32_t> zero_point = common_zero_point(weights);
  if (!zero_point) fail<UnsupportedError>("the weights need one zero point throughout");

  options.groups = given.groups;
  Shape phased_shape{0};
  for (int axis = 0; axis < count; ++axis) {
    const ir::WindowAxis& along = window[axis];
    const int64_t cells = x.dim(axis + 1);
    const int64_t uncropped = (cells - 1) * along.stride + along.span() + extra[axis];
    const bool same = given.padding == Padding::same;
    const int64_t natural = same ? cells * along.stride : uncropped - along.pad_before - along.pad_after;
    const int64_t size = given.output_size.empty() ? natural : sizes[axis];
    if (size < 1) fail("the padding leaves nothing of {} cells", uncropped);
    const int64_t begin = same ? std::max<int64_t>(uncropped - size, 0) / 2 : along.pad_before;

    const ir::WindowAxis phased = phase_window(along);
    const int64_t skipped_steps = std::min(begin / along.stride, phased.span() - 1);
    options.dilation.push_back(phased.dilation);
    options.pad_before.push_back(phased.span() - 1 - skipped_steps);
    options.pad_after.push_back(std::max<int64_t>((begin + size - 1) / along.stride - (cells - 1), 0));
    stride_.push_back(along.stride);
    crop_begin_.push_back(begin - skipped_steps * along.stride);
    size_.push_back(size);
    phased_shape.push_back(phased.size);
    weights = split_into_phases(weights, 1 + 2 * axis, along, phased, *zero_point);
  }

  // [group, output, (phase, tap)..., channel] -> [group, phase..., output, tap..., channel]
  Shape grouped = weights.shape();
  grouped[0] /= given.groups;
  grouped.insert(grouped.begin(), given.groups);
  std::vector<int> order{0};
  for (int axis = 0; axis < count; ++axis) order.push_back(2 + 2 * axis);
  for (int axis = 0; axis <= count; ++axis) order.push_back(1 + 2 * axis);
  order.push_back(2 + 2 * count);
  const std::vector<int32_t> channels = output_of_each_channel(given.groups, element_count(stride_), grouped[1]);
  phased_shape[0] = std::ssize(channels);
  phased_shape.push_back(grouped.back());
  weights = cast_like(reshape(transpose(reshape(weights, grouped), order), phased_shape),
                      {weights.data_type(), {}, for_channels(transposed_weights.type().quantization, channels)});

  if (!transposed_bias) return;
  if (transposed_bias.shape() != Shape{outputs}) fail("the bias must be [{}]", outputs);
  bias = gather(transposed_bias, table_constant(x.graph(), Tensor({phased_shape[0]}, channels)));
}

Value PhasedConv::interleave(const Value& phases) const {
  // [batch, step..., group, phase..., output] -> [batch, (step, phase)..., group, output]
  const int count = spatial_rank(phases);
  const int64_t outputs = phases.dim(-1) / element_count(stride_);
  Shape split = phases.shape();
  split.back() = options.groups;
  split.insert(split.end(), stride_.begin(), stride_.end());
  split.push_back(outputs / options.groups);
  Shape merged = phases.shape();
  merged.back() = outputs;
  ir::Slice crop{Shape(count + 2), Shape(count + 2, 1), merged};
  std::vector<int> order{0};
  for (int axis = 0; axis < count; ++axis) {
    order.insert(order.end(), {1 + axis, count + 2 + axis});
    merged[axis + 1] *= stride_[axis];
    crop.begin[axis + 1] = crop_begin_[axis];
    crop.shape[axis + 1] = size_[axis];
  }
  order.insert(order.end(), {count + 1, 2 * count + 2});
  return append(crop, {reshape(transpose(reshape(phases, split), order), merged)});
}

Value conv_transpose(const Value& x, const Value& weights, const Value& bias, const ConvTransposeOptions& options) {
  return compose("conv_transpose", {x, weights, bias}, [&] {
    // The phases are filled up with one value, which a zero point for each channel rules out.
    const bool widens = is_float(x.data_type()) && !common_zero_point(weights);
    const PhasedConv lowered(x, widens ? cast(quantized::dequantize(weights), x.data_type()) : weights, bias, options);
    return lowered.interleave(conv(x, lowered.weights, lowered.bias, lowered.options));
  });
}

}  // namespace fusecl
