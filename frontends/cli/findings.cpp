#include "frontends/cli/findings.h"

#include <algorithm>
#include <cmath>

#include "utils/data_type.h"

namespace fusecl::cli {
namespace {

/// NaN comes last, and ties go to the lower class.
bool ranks_above(const Score& a, const Score& b) {
  if (std::isnan(a.value) != std::isnan(b.value)) return std::isnan(b.value);
  return a.value > b.value || (!(a.value < b.value) && a.class_index < b.class_index);
}

/// Whether the elements are indices or counts rather than real numbers.
bool holds_plain_integers(const Tensor& tensor) {
  return !is_float(tensor.data_type()) && tensor.type().quantization.empty();
}

bool all_whole(const Tensor& values) {
  return std::ranges::all_of(values.data<float>(), [](float value) { return value == std::floor(value); });
}

/// An output's first item, as channels over a grid.
struct Grid {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t channels = 1;
  bool channels_last = true;

  int64_t cells() const { return rows * columns; }
  int64_t index(int64_t cell, int64_t channel) const {
    return channels_last ? cell * channels + channel : channel * cells() + cell;
  }
};

std::optional<Grid> as_grid(const Shape& shape, const Shape& input_shape) {
  const PictureAxes axes = picture_axes(input_shape);
  Grid grid{.channels_last = axes.channels > axes.width};
  if (shape.size() == 3) {
    grid = {shape[1], shape[2]};
  } else if (shape.size() == 4) {
    grid = grid.channels_last ? Grid{shape[1], shape[2], shape[3], true} : Grid{shape[2], shape[3], shape[1], false};
  }
  // A network's strides round each side up or down by less than one cell.
  const int64_t height = input_shape[axes.height];
  const int64_t width = input_shape[axes.width];
  const bool proportional = std::abs(grid.rows * width - grid.columns * height) < std::max(height, width);
  if (grid.rows < 2 || grid.columns < 2 || element_count(shape) == 0 || !proportional) return std::nullopt;
  return grid;
}

Mask read_mask(const Tensor& output, const Grid& grid) {
  const Tensor real = output.dequantized();
  const std::span<const float> values = real.data<float>().first(grid.cells() * grid.channels);
  Mask mask{Tensor({DataType::i32, {grid.rows, grid.columns}}), std::max<int64_t>(grid.channels, 2)};
  const std::span<int32_t> classes = mask.classes.data<int32_t>();
  if (grid.channels > 1) {
    for (int64_t cell = 0; cell < grid.cells(); ++cell) {
      for (int32_t channel = 1; channel < grid.channels; ++channel) {
        if (values[grid.index(cell, channel)] > values[grid.index(cell, classes[cell])]) classes[cell] = channel;
      }
    }
  } else if (holds_plain_integers(output)) {
    mask.class_count.reset();
    std::ranges::transform(values, classes.begin(), from_double<int32_t>);
  } else {
    // One channel is the foreground's probability or, if it leaves that range, its logit.
    const bool logits = std::ranges::any_of(values, [](float value) { return value < -0.01F || value > 1.01F; });
    std::ranges::transform(values, classes.begin(), [&](float value) { return value > (logits ? 0 : 0.5F) ? 1 : 0; });
  }
  return mask;
}

}  // namespace

std::optional<int64_t> score_count(const Shape& shape) {
  if (shape.empty() || element_count(shape) == 0) return std::nullopt;
  const std::span<const int64_t> item = std::span(shape).subspan(shape.size() == 1 ? 0 : 1);
  const int64_t classes = element_count(item);
  if (classes < 2 || std::ranges::max(item) != classes) return std::nullopt;
  return classes;
}

std::vector<std::vector<Score>> top_scores(const Tensor& scores, int64_t count) {
  const int64_t classes = score_count(scores.shape()).value();
  const Tensor real = scores.dequantized();
  std::vector<std::vector<Score>> items;
  for (auto rest = real.data<float>(); !rest.empty(); rest = rest.subspan(classes)) {
    std::vector<Score> all(classes);
    for (int64_t index = 0; index < classes; ++index) all[index] = {index, rest[index]};
    std::ranges::partial_sort_copy(all, items.emplace_back(std::min(count, classes)), ranks_above);
  }
  return items;
}

std::optional<std::vector<Detection>> find_detections(const std::vector<Tensor>& outputs, const Region& frame) {
  const auto boxes = std::ranges::find_if(outputs, [](const Tensor& output) {
    return output.shape().size() == 3 && output.shape()[0] == 1 && output.shape()[2] == 4;
  });
  const auto count = std::ranges::find(outputs, Shape{1}, &Tensor::shape);
  if (outputs.size() != 4 || boxes == outputs.end() || count == outputs.end()) return std::nullopt;
  const int64_t capacity = boxes->shape()[1];
  std::vector<Tensor> lists;
  for (const Tensor& output : outputs) {
    if (output.shape() == Shape{1, capacity}) lists.push_back(output.dequantized());
  }
  if (lists.size() != 2) return std::nullopt;

  // Converters order the four differently. Classes are whole numbers; where the scores are too, the order decides:
  // boxes, classes, scores, count from TensorFlow 1, and scores, boxes, count, classes from TensorFlow 2.
  const bool classes_first = all_whole(lists[0]) && (!all_whole(lists[1]) || boxes == outputs.begin());
  const Tensor& classes = lists[classes_first ? 0 : 1];
  const Tensor& scores = lists[classes_first ? 1 : 0];

  const Tensor corners = boxes->dequantized();
  std::vector<Detection> detections;
  for (int64_t index = 0; index < std::min(from_double<int64_t>(count->dequantized().at(0)), capacity); ++index) {
    const auto corner = corners.data<float>().subspan(4 * index, 4);  // top, left, bottom, right, from 0 to 1
    if (!std::ranges::all_of(corner, [](float value) { return std::isfinite(value); })) continue;
    detections.push_back({{from_double<int64_t>(classes.at(index)), scores.data<float>()[index]},
                          {.left = frame.left + corner[1] * frame.width,
                           .top = frame.top + corner[0] * frame.height,
                           .width = (corner[3] - corner[1]) * frame.width,
                           .height = (corner[2] - corner[0]) * frame.height}});
  }
  std::ranges::stable_sort(detections, ranks_above, &Detection::score);
  return detections;
}

std::optional<Mask> find_mask(const std::vector<Tensor>& outputs, const Shape& input_shape) {
  for (const Tensor& output : outputs) {
    if (const std::optional<Grid> grid = as_grid(output.shape(), input_shape)) return read_mask(output, *grid);
  }
  return std::nullopt;
}

}  // namespace fusecl::cli
