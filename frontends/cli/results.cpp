#include "frontends/cli/results.h"

#include <fmt/format.h>
#include <fusecl/labels.h>
#include <fusecl/npy.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "frontends/cli/canvas.h"
#include "frontends/cli/findings.h"
#include "utils/file.h"
#include "utils/text.h"

namespace fusecl::cli {

/// The classes' names, from --labels or else from the model.
class Labels {
 public:
  /// A detector's outputs do not show its `class_count`.
  Labels(const Model& model, const std::string& file, std::optional<int64_t> class_count) : names_(model.labels()) {
    if (!class_count && !names_.empty()) class_count = names_.size();
    if (!file.empty()) names_ = load_labels(file, class_count);
    // The model's own list may belong to another of its outputs.
    if (class_count && std::ssize(names_) != class_count) names_.clear();
  }

  void default_to(std::vector<std::string> names) {
    if (names_.empty()) names_ = std::move(names);
  }

  std::string operator[](int64_t index) const {
    const bool named = index >= 0 && index < std::ssize(names_) && !names_[index].empty();
    return named ? names_[index] : fmt::format("class {}", index);
  }

  Json::Members to_json(const Score& score) const {
    return {{"class", score.class_index}, {"label", (*this)[score.class_index]}, {"score", score.value}};
  }

 private:
  std::vector<std::string> names_;
};

namespace {

constexpr double kDefaultMinScore = 0.5;
constexpr size_t kValuesShown = 4;

Report show_scores(const Tensor& scores, const Labels& labels, const ResultOptions& options) {
  const auto items = top_scores(scores, options.top.value_or(options.default_top));
  Report report;
  std::vector<Json> lists;
  for (const std::vector<Score>& item : items) {
    Table rows;
    std::vector<Json> list;
    for (const Score& score : item) {
      if (options.min_score && score.value < *options.min_score) continue;
      rows.push_back({fmt::format("{:.4f}", score.value), labels[score.class_index]});
      list.push_back(Json::object(labels.to_json(score)));
    }
    if (items.size() > 1) report.text += fmt::format("item {}\n", lists.size());
    report.text += format_table(rows, "><");
    lists.emplace_back(list);
  }
  report.json = {{"classes", lists}};
  return report;
}

Region clipped(const Region& box, PictureSize size) {
  const auto across = [&](double x) { return std::clamp(x, 0.0, static_cast<double>(size.width)); };
  const auto down = [&](double y) { return std::clamp(y, 0.0, static_cast<double>(size.height)); };
  return {across(box.left), down(box.top), across(box.left + box.width) - across(box.left),
          down(box.top + box.height) - down(box.top)};
}

Report show_detections(std::vector<Detection> detections, const std::optional<SourcePicture>& picture,
                       const Labels& labels, const ResultOptions& options, std::optional<Canvas>& canvas) {
  const double min_score = options.min_score.value_or(kDefaultMinScore);
  std::erase_if(detections, [&](const Detection& detection) { return !(detection.score.value >= min_score); });
  if (options.top && std::ssize(detections) > *options.top) detections.resize(*options.top);

  Table rows{{"score", "label", "left", "top", "right", "bottom"}};
  std::vector<Json> list;
  for (auto& [score, box] : detections) {
    if (picture) box = clipped(box, picture->size);
    const std::vector<double> edges{box.left, box.top, box.left + box.width, box.top + box.height};
    rows.push_back({fmt::format("{:.4f}", score.value), labels[score.class_index]});
    for (const double edge : edges) rows.back().push_back(fmt::format("{:.{}f}", edge, picture ? 0 : 3));
    Json::Members members = labels.to_json(score);
    members.emplace_back("box", edges);
    list.push_back(Json::object(members));
  }
  // The best is drawn last, on top.
  for (auto next = detections.rbegin(); canvas && next != detections.rend(); ++next) {
    const auto [class_index, value] = next->score;
    canvas->draw_box(next->box, class_index, fmt::format("{:.2f} {}", value, labels[class_index]));
  }
  return {.text = list.empty() ? fmt::format("nothing was detected with a score of {} or more\n", min_score)
                               : format_table(rows, "><>>>>"),
          .json = {{"detections", list}}};
}

Report show_mask(const Mask& mask, const Region& visible, Labels labels, const ResultOptions& options,
                 std::optional<Canvas>& canvas) {
  if (mask.class_count == 2) labels.default_to({"background", "foreground"});
  std::map<int32_t, int64_t> cells;
  for (const int32_t class_index : mask.classes.data<int32_t>()) ++cells[class_index];
  std::vector<std::pair<int32_t, int64_t>> largest_first(cells.begin(), cells.end());
  std::ranges::stable_sort(largest_first, [](const auto& a, const auto& b) { return a.second > b.second; });
  if (options.top && std::ssize(largest_first) > *options.top) largest_first.resize(*options.top);

  if (canvas) canvas->draw_mask(mask.classes, visible);
  Table rows{{"area", "label"}};
  std::vector<Json> list;
  for (const auto& [class_index, count] : largest_first) {
    const double share = static_cast<double>(count) / static_cast<double>(mask.classes.size());
    rows.push_back({fmt::format("{:.1f}%", 100 * share), labels[class_index]});
    list.push_back(Json::object({{"class", class_index}, {"label", labels[class_index]}, {"share", share}}));
    if (canvas && class_index != 0 && mask.class_count != 2) canvas->draw_legend(class_index, labels[class_index]);
  }
  return {.text = format_table(rows, "><"), .json = {{"mask", list}}};
}

/// The range and the first values of each output, as real numbers.
Report summarise(const std::vector<Port>& ports, const std::vector<Tensor>& outputs) {
  Table rows{{"output", "type", "min", "max", "mean", "values"}};
  std::vector<Json> list;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Tensor real = outputs[index].dequantized();
    const std::span<const float> values = real.data<float>();
    double lowest = std::numeric_limits<double>::quiet_NaN();
    double highest = lowest;
    double sum = 0;
    for (const double value : values) {
      lowest = std::fmin(lowest, value);
      highest = std::fmax(highest, value);
      sum += value;
    }
    const double mean = sum / static_cast<double>(values.size());
    const auto shown = [](double value) { return fmt::format("{:.4g}", value); };
    rows.push_back({ports[index].name, to_string(outputs[index].type()), shown(lowest), shown(highest), shown(mean),
                    fmt::format("{:.4g}{}", fmt::join(values.first(std::min(values.size(), kValuesShown)), " "),
                                values.size() > kValuesShown ? " ..." : "")});
    list.push_back(Json::object({{"name", ports[index].name},
                                 {"type", to_string(outputs[index].data_type())},
                                 {"shape", real.shape()},
                                 {"min", lowest},
                                 {"max", highest},
                                 {"mean", mean}}));
  }
  return {.text = format_table(rows, "<<>>><"), .json = {{"outputs", list}}};
}

bool is_finite(const Tensor& output) {
  if (!is_float(output.data_type())) return true;
  const Tensor real = output.dequantized();
  return std::ranges::all_of(real.data<float>(), [](float value) { return std::isfinite(value); });
}

}  // namespace

Results::Results(Model model, ResultOptions options)
    : model_(std::move(model)),
      options_(std::move(options)),
      has_labels_(!options_.labels_file.empty() || !model_.labels().empty()) {}

const Labels& Results::labels(std::optional<int64_t> class_count) {
  std::shared_ptr<const Labels>& known = labels_[class_count];
  if (!known) known = std::make_shared<Labels>(model_, options_.labels_file, class_count);
  return *known;
}

std::optional<Report> Results::interpret(const std::vector<Tensor>& outputs,
                                         const std::optional<SourcePicture>& picture, std::optional<Canvas>& canvas) {
  if (const auto detections = find_detections(outputs, picture ? picture->visible : Region{0, 0, 1, 1}))
    return show_detections(*detections, picture, labels(std::nullopt), options_, canvas);

  // A grid may as well be a picture or a heat map, and one of several rows an embedding: labels or --draw settle it.
  if (picture && (has_labels_ || canvas)) {
    if (const auto mask = find_mask(outputs, picture->input_shape))
      return show_mask(*mask, picture->visible, labels(mask->class_count), options_, canvas);
  }
  if (canvas) fail("--draw found neither boxes nor a mask among the model's outputs");
  if (!has_labels_ && outputs.size() > 1) return std::nullopt;
  for (const Tensor& output : outputs) {
    if (const std::optional<int64_t> classes = score_count(output.shape()))
      return show_scores(output, labels(classes), options_);
  }
  if (!options_.labels_file.empty()) fail("--labels found no scores, boxes or mask among the model's outputs");
  return std::nullopt;
}

Report Results::show(const std::vector<Port>& ports, const std::vector<Tensor>& outputs,
                     const std::optional<SourcePicture>& picture, const Destinations& destinations) {
  if (!destinations.outputs.empty()) {
    create_folder(destinations.outputs);
    for (size_t index = 0; index < outputs.size(); ++index)
      save_npy(fmt::format("{}/output_{}.npy", destinations.outputs, index), outputs[index]);
  }
  has_seen_overflow_ |= !std::ranges::all_of(outputs, is_finite);

  std::optional<Canvas> canvas;
  if (!destinations.drawing.empty()) canvas.emplace(picture.value().pixels);
  Report report = summarise(ports, outputs);
  if (const std::optional<Report> meaning = interpret(outputs, picture, canvas)) {
    report.text = meaning->text;
    report.json.insert(report.json.end(), meaning->json.begin(), meaning->json.end());
  }
  if (canvas) save_png(destinations.drawing, canvas->picture());
  return report;
}

void Results::add_notes(Precision precision, std::vector<std::string>& notes) const {
  if (precision == Precision::f16 && has_seen_overflow_)
    notes.emplace_back("an output holds infinity or NaN; fusecl validate names the layers that need --keep-f32");
}

}  // namespace fusecl::cli
