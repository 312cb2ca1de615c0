// Picking the best of many: top k, and the step from an SSD detector's raw outputs to boxes.
#include <flatbuffers/flexbuffers.h>

#include <cmath>
#include <limits>

#include "frontends/tflite/operators.h"

namespace fusecl::tflite {
namespace {

constexpr int64_t kMaxDetections = 10'000;

Results top_k_with_values(const Operation& op) {
  const Value x = op.input(0);
  if (!is_float(x.data_type()) && !is_8_bit_integer(x.data_type())) {
    fail<UnsupportedError>("inputs of type {} are not supported", to_string(x.data_type()));
  }
  if (op.integer(1) > x.dim(-1)) fail("it cannot take {} of {} elements", op.integer(1), x.dim(-1));
  // `top_k` passes over -infinity, which masked logits are.
  const Value indices = top_k(maximum(cast(x, DataType::f32), std::numeric_limits<float>::lowest()), op.integer(1));
  return std::vector{gather_in_batches(x, indices, x.rank() - 1, x.rank() - 1), indices};
}

/// The operator's options, which are a FlexBuffer map.
class Settings {
 public:
  explicit Settings(std::span<const uint8_t> bytes) {
    std::vector<uint8_t> visited;
    if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) fail("its options are damaged");
    map_ = flexbuffers::GetRoot(bytes.data(), bytes.size()).AsMap();
  }

  float number(const char* key, std::optional<float> preset = {}) const {
    const flexbuffers::Reference value = map_[key];
    if (value.IsNumeric() || value.IsBool()) return value.AsFloat();
    if (!preset || !value.IsNull()) fail("the option {} must be a number", key);
    return *preset;
  }

  int64_t count(const char* key, std::optional<float> preset = {}) const {
    const float value = number(key, preset);
    if (!(value >= 1 && value <= kMaxDetections)) fail("the option {} must be from 1 to {}", key, kMaxDetections);
    return static_cast<int64_t>(value);
  }

 private:
  flexbuffers::Map map_ = flexbuffers::Map::EmptyMap();
};

/// From offsets against anchors, both (y, x, height, width), to corners: [batch, boxes, (top, left, bottom, right)].
Value decode_boxes(const Operation& op, const Settings& settings) {
  const Value offsets = op.input(0);
  const int64_t batch = offsets.dim(0);
  const int64_t count = offsets.dim(1);
  // Each (y, x) pair is read once for each of the two corners, so that all of this is one kernel.
  const auto pair = [&](const Value& x, int64_t items, int64_t first) {
    return as_real(tile(reshape(slice(x, -1, first, first + 2), {items, count, 2}), {1, 1, 2}));
  };
  const auto scales = [&](const char* y, const char* x) {
    return tile(op.graph().constant(Tensor({2}, std::vector{settings.number(y), settings.number(x)})), {2});
  };
  const Value anchor_size = pair(op.input(2), 1, 2);
  const Value center = pair(offsets, batch, 0) / scales("y_scale", "x_scale") * anchor_size + pair(op.input(2), 1, 0);
  const Value to_corners = op.graph().constant(Tensor({4}, std::vector{-0.5F, -0.5F, 0.5F, 0.5F}));
  return center + exp(pair(offsets, batch, 2) / scales("h_scale", "w_scale")) * (anchor_size * to_corners);
}

/// For each row of the result its box, class and score, as [batch, rows]. The box of an unused row is -1.
struct Picks {
  Value boxes;
  Value classes;
  Value scores;
  Value count;  ///< [batch]
};

/// [batch, boxes, classes], perhaps behind a column for the background.
struct Scores {
  Value of_classes(const Value& rows) const { return slice(rows, 2, -classes, rows.dim(2)); }

  Value stored;
  int64_t classes = 0;
};

Value count_valid(const Value& indices) {
  return reduce_sum(cast(greater_equal(indices, 0), DataType::f32), {.axes = {1}});
}

/// Each box competes with its best class alone, and then takes `classes_per_box` rows.
Picks suppress_across_classes(const Value& boxes, const Scores& all, const SuppressionOptions& options,
                              int64_t classes_per_box) {
  const Value scores = all.of_classes(all.stored);
  const Shape rows{scores.dim(0), options.count * classes_per_box};
  const Value best = reshape(as_real(reduce_max(scores, {.axes = {2}})), {scores.dim(0), 1, scores.dim(1)});
  const Value kept = reshape(non_max_suppression(best, boxes, options), {scores.dim(0), options.count});
  const Value kept_scores = as_real(all.of_classes(gather_in_batches(all.stored, kept, 1, 1)));
  const Value classes = top_k(kept_scores, classes_per_box);
  if (classes_per_box == 1)
    return {kept, flatten(classes), gather_in_batches(flatten(best), kept, 1, 1), count_valid(kept)};
  const Value box_of_row = select(less(classes, 0), -1, reshape(kept, {scores.dim(0), options.count, 1}));
  return {reshape(box_of_row, rows), reshape(classes, rows),
          reshape(gather_in_batches(kept_scores, classes, 2, 2), rows), count_valid(kept)};
}

/// Boxes compete within each class, and the best `count` of all the survivors fill the first of `rows` rows.
Picks suppress_within_classes(const Value& boxes, const Scores& all, const SuppressionOptions& options, int64_t count,
                              int64_t rows) {
  const Value by_class = as_real(transpose(all.of_classes(all.stored), {0, 2, 1}));
  const Value kept = non_max_suppression(by_class, boxes, options);
  const Value kept_scores = flatten(select(less(kept, 0), -HUGE_VAL, gather_in_batches(by_class, kept, 2, 2)));
  const Value best = pad(top_k(kept_scores, count), {.before = {0, 0}, .after = {0, rows - count}, .value = -1});
  const Value box_of_row = select(less(best, 0), -1, gather_in_batches(flatten(kept), best, 1, 1));
  return {box_of_row, best / static_cast<double>(options.count), gather_in_batches(kept_scores, best, 1, 1),
          count_valid(box_of_row)};
}

Results post_process(const Operation& op) {
  const Settings settings(op.custom_options());
  const Scores scores{op.input(1), settings.count("num_classes")};
  const int64_t background = scores.stored.dim(-1) - scores.classes;
  if (op.input(0).rank() != 3 || scores.stored.rank() != 3 || background < 0 || background > 1) {
    fail("it takes [batch, boxes, 4 or more] offsets and the scores of {} classes for each box", scores.classes);
  }
  const Value boxes = decode_boxes(op, settings);
  const int64_t detections = settings.count("max_detections");
  const int64_t classes_per_box = settings.count("max_classes_per_detection");
  const bool regular = settings.number("use_regular_nms", 0) != 0;
  const SuppressionOptions options{.count = regular ? settings.count("detections_per_class", 100) : detections,
                                   .lowest_score = settings.number("nms_score_threshold"),
                                   .max_overlap = settings.number("nms_iou_threshold")};
  const Picks picks = regular
                          ? suppress_within_classes(boxes, scores, options, detections, detections * classes_per_box)
                          : suppress_across_classes(boxes, scores, options, classes_per_box);

  const auto zero_if_unused = [&](const Value& rows) {
    Shape shape = picks.boxes.shape();
    shape.resize(rows.rank(), 1);
    return select(less(reshape(picks.boxes, shape), 0), 0, rows);
  };
  return std::vector{zero_if_unused(gather_in_batches(boxes, picks.boxes, 1, 1)),
                     zero_if_unused(cast(picks.classes, DataType::f32)), zero_if_unused(picks.scores), picks.count};
}

}  // namespace

OperatorRows detection_operators() {
  return {{"TOPK_V2", top_k_with_values}, {"custom TFLite_Detection_PostProcess", post_process}};
}

}  // namespace fusecl::tflite
