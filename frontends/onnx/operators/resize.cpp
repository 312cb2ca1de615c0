// Resize and its forerunner, Upsample: a table of taps for each axis that changes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/onnx/operators.h"
#include "graph/api/resample.h"
#include "graph/limits.h"
#include "utils/data_type.h"
#include "utils/shape.h"

namespace fusecl::onnx {
namespace {

struct ResizedAxis {
  int64_t inputs = 1;
  int64_t outputs = 1;
  float scale = 1;
  /// The part of the input that `tf_crop_and_resize` takes, from 0 to 1.
  float crop_begin = 0;
  float crop_end = 1;

  bool changes() const { return inputs != outputs || scale != 1 || crop_begin != 0 || crop_end != 1; }
};

class Resizer {
 public:
  explicit Resizer(const Operation& op)
      : mode_(op.choice("mode", {"nearest", "linear", "cubic"})),
        coordinates_(op.opset() < 11
                         ? "asymmetric"
                         : op.choice("coordinate_transformation_mode",
                                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(op.opset() < 11
                      ? "legacy"
                      : op.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        cubic_coefficient_(op.real("cubic_coeff_a", -0.75F)),
        antialias_(op.flag("antialias")),
        excludes_outside_(op.flag("exclude_outside")) {}

  bool interpolates() const { return mode_ != "nearest"; }
  bool crops() const { return coordinates_ == "tf_crop_and_resize"; }
  bool aligns_corners() const { return coordinates_ == "align_corners"; }

  /// In f32, as ONNX Runtime has it: on a border between cells, the rounding decides which is nearest.
  float position(const ResizedAxis& axis, int64_t cell) const {
    const auto x = static_cast<float>(cell);
    const auto last_input = static_cast<float>(axis.inputs - 1);
    const auto last_output = static_cast<float>(axis.outputs - 1);
    if (coordinates_ == "asymmetric") return x / axis.scale;
    if (coordinates_ == "tf_half_pixel_for_nn") return (x + 0.5F) / axis.scale;
    if (crops() && axis.outputs == 1) return (axis.crop_begin + axis.crop_end) / 2 * last_input;
    if (crops()) return axis.crop_begin * last_input + x * (axis.crop_end - axis.crop_begin) * last_input / last_output;
    if (axis.outputs == 1 && (aligns_corners() || coordinates_ == "pytorch_half_pixel")) return 0;
    if (aligns_corners()) return x * last_input / last_output;
    const float lost = coordinates_ == "half_pixel_symmetric" ? last_input + 1 - (last_output + 1) / axis.scale : 0;
    return lost / 2 + (x + 0.5F) / axis.scale - 0.5F;
  }

  ResampleTable table(const ResizedAxis& axis) const {
    if (!axis.changes() || !interpolates()) {
      std::vector<int32_t> cells(computed_count("a resized axis", axis.outputs, kMaxTableCells));
      for (int32_t cell = 0; cell < axis.outputs; ++cell) cells[cell] = axis.changes() ? nearest(axis, cell) : cell;
      return nearest_table(cells);
    }
    // Antialiasing stretches the filter over the cells that one output covers.
    const double squeeze = antialias_ ? std::min(axis.scale, 1.0F) : 1;
    const int64_t reach = from_double<int32_t>(std::ceil((mode_ == "cubic" ? 2 : 1) / squeeze));
    ResampleTable table{.taps = 2 * reach};
    table.weights.reserve(
        computed_count("a resize's table", element_count(Shape{axis.outputs, table.taps}), kMaxTableCells));
    for (int64_t cell = 0; cell < axis.outputs; ++cell) {
      const double center = position(axis, cell);
      const int64_t before = from_double<int32_t>(std::floor(center));
      for (int64_t tap = before - reach + 1; tap <= before + reach; ++tap) {
        const int64_t inside = std::clamp<int64_t>(tap, 0, axis.inputs - 1);
        table.indices.push_back(static_cast<int32_t>(inside));
        table.weights.push_back(
            excludes_outside_ && tap != inside ? 0 : filter(std::abs(static_cast<double>(tap) - center) * squeeze));
      }
      const std::span<double> weights = std::span(table.weights).last(table.taps);
      const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
      for (double& weight : weights) weight /= sum != 0 ? sum : 1;
    }
    return table;
  }

 private:
  int32_t nearest(const ResizedAxis& axis, int64_t cell) const {
    const double x = position(axis, cell);
    if (rounding_ == "round_prefer_floor") return from_double<int32_t>(std::ceil(x - 0.5));
    if (rounding_ == "round_prefer_ceil") return from_double<int32_t>(std::floor(x + 0.5));
    const bool upwards = rounding_ == "ceil" || (rounding_ == "legacy" && axis.scale < 1);
    return from_double<int32_t>(upwards ? std::ceil(x) : std::floor(x));
  }

  double filter(double distance) const {
    return mode_ == "linear" ? std::max(1 - distance, 0.0) : cubic_weight(distance, cubic_coefficient_);
  }

  std::string_view mode_;
  std::string_view coordinates_;
  std::string_view rounding_;
  float cubic_coefficient_;
  bool antialias_;
  bool excludes_outside_;
};

/// The floats of an input that may be absent.
std::vector<float> floats(const Operation& op, size_t index) {
  if (!op.optional_input(index)) return {};
  const Tensor tensor = op.shape_input(index).converted(DataType::f32);
  return {tensor.data<float>().begin(), tensor.data<float>().end()};
}

/// The scales for the axes `listed` that give `sizes`, or that come nearest to them with the aspect ratio kept.
void fit_sizes(std::vector<ResizedAxis>& axes, const std::vector<int>& listed, const Shape& sizes,
               std::string_view policy) {
  std::vector<float> scales;
  for (size_t at = 0; at < listed.size(); ++at) {
    ResizedAxis& axis = axes[listed[at]];
    axis.outputs = sizes[at];
    axis.scale =
        scales.emplace_back(axis.inputs == 0 ? 1 : static_cast<float>(axis.outputs) / static_cast<float>(axis.inputs));
  }
  if (policy == "stretch") return;
  for (const int index : listed) {
    ResizedAxis& axis = axes[index];
    axis.scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
    axis.outputs = from_double<int64_t>(std::round(axis.scale * static_cast<float>(axis.inputs)));
  }
}

std::vector<ResizedAxis> resized_axes(const Operation& op, const Resizer& resizer) {
  const Value x = op.input(0);
  std::vector<ResizedAxis> axes;
  for (const int64_t size : x.shape()) axes.push_back({size, size});
  const std::optional<Shape> given_axes = op.optional<Shape>("axes");
  const std::vector<int> listed = given_axes ? resolve_axes(*given_axes, x.rank()) : all_axes(x.rank());
  const std::string_view policy = op.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const std::vector<float> scales =
      op.optional<std::vector<float>>("scales").value_or(floats(op, op.opset() < 11 ? 1 : 2));
  const Shape sizes = op.optional_input(3) ? op.integers(3) : Shape{};
  if (scales.size() + sizes.size() != listed.size() || (!scales.empty() && !sizes.empty())) {
    fail("it needs either {0} scales or {0} sizes", listed.size());
  }
  if (!sizes.empty()) fit_sizes(axes, listed, sizes, policy);
  for (size_t at = 0; at < scales.size(); ++at) {
    ResizedAxis& axis = axes[listed[at]];
    if (!(scales[at] > 0)) fail("{} is no scale", scales[at]);
    axis.scale = scales[at];
    const float exact = axis.scale * static_cast<float>(axis.inputs);
    axis.outputs = from_double<int64_t>(exact);
    if (resizer.aligns_corners() && exact != std::floor(exact) && op.opset() < 18) {
      // ONNX's tests of that time align the fractional size, and ONNX Runtime the rounded one.
      fail<UnsupportedError>("before opset 18, align_corners is ambiguous where a scale gives {} cells; give sizes",
                             exact);
    }
  }
  const Value region = op.optional_input(1);
  if (!resizer.crops() || !region) return axes;
  const std::vector<float> bounds = floats(op, 1);
  if (bounds.size() != 2 * listed.size()) fail("the roi needs {} entries", 2 * listed.size());
  for (size_t at = 0; at < listed.size(); ++at) {
    axes[listed[at]].crop_begin = bounds[at];
    axes[listed[at]].crop_end = bounds[at + listed.size()];
  }
  return axes;
}

/// Resamples the axes that change, two neighbours at a time.
Value resample_axes(Value x, const std::vector<ResizedAxis>& axes, const Resizer& resizer) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!axes[axis].changes()) continue;
    const bool paired = axis + 1 < x.rank() && axes[axis + 1].changes();
    const ResizedAxis second = paired ? axes[axis + 1] : ResizedAxis{};
    Shape shape = x.shape();
    const Value picture = reshape(x, {element_count(shape, 0, axis), shape[axis], second.inputs,
                                      element_count(shape, axis + (paired ? 2 : 1), x.rank())});
    const Value resampled = resample(picture, resizer.table(axes[axis]), resizer.table(second));
    shape[axis] = axes[axis].outputs;
    if (paired) shape[++axis] = second.outputs;
    x = reshape(resampled, shape);
  }
  return x;
}

Results resize(const Operation& op) {
  const Value x = op.input(0);
  const Resizer resizer(op);
  const float outside_value = op.real("extrapolation_value", 0);
  if (resizer.interpolates() && !is_float(x.data_type()))
    fail<UnsupportedError>("interpolating integers is not supported");
  const std::vector<ResizedAxis> axes = resized_axes(op, resizer);
  Shape shape;
  for (const ResizedAxis& axis : axes) shape.push_back(axis.outputs);
  if (element_count(shape) == 0) return op.graph().constant(Tensor({x.data_type(), shape}));
  if (x.type().size() == 0) fail("{} has no cell to take", to_string(x.shape()));

  Value result;
  if (x.rank() > 2 && !axes[1].changes()) {
    std::vector<ResizedAxis> rotated = axes;
    std::rotate(rotated.begin() + 1, rotated.begin() + 2, rotated.end());
    result = channels_first(resample_axes(channels_last(x), rotated, resizer));
  } else {
    result = resample_axes(x, axes, resizer);
  }
  for (int axis = 0; resizer.crops() && axis < x.rank(); ++axis) {
    Tensor inside({DataType::boolean, along_axis(shape[axis], axis, x.rank())});
    for (int64_t cell = 0; cell < shape[axis]; ++cell) {
      const float position = resizer.position(axes[axis], cell);
      inside.data<bool>()[cell] = position >= 0 && position <= static_cast<float>(x.dim(axis) - 1);
    }
    result = select(op.graph().constant(inside), result, op.graph().scalar(outside_value, result.data_type()));
  }
  return cast(result, x.data_type());
}

}  // namespace

OperatorRows resize_operators() {
  return {{"Resize", resize}, {"Upsample", resize}};
}

}  // namespace fusecl::onnx
