// Showing a run's outputs as people want them.
#pragma once

#include <fusecl/device.h>

#include <map>

#include "frontends/cli/workload.h"

namespace fusecl::cli {

/// Where results are written. An empty one is not.
struct Destinations {
  /// The folder for the outputs as .npy files.
  std::string outputs{};
  /// The file for the picture with its boxes or its mask.
  std::string drawing{};
};

struct ResultOptions {
  /// Replaces the labels that the model carries.
  std::string labels_file{};
  std::optional<int64_t> top{};
  /// The scores to show without `top`.
  int64_t default_top = 5;
  std::optional<double> min_score{};
  Destinations destinations{};
};

class Canvas;
class Labels;

class Results {
 public:
  Results(Model model, ResultOptions options);

  /// Boxes for a detector, classes' shares for a mask, the best scores for a classifier, and else a summary of each
  /// output.
  Report show(const std::vector<Port>& ports, const std::vector<Tensor>& outputs,
              const std::optional<SourcePicture>& picture, const Destinations& destinations);
  /// Adds what the outputs so far give cause to say.
  void add_notes(Precision precision, std::vector<std::string>& notes) const;

 private:
  /// The outputs as boxes, a mask or scores, if they are any of those.
  std::optional<Report> interpret(const std::vector<Tensor>& outputs, const std::optional<SourcePicture>& picture,
                                  std::optional<Canvas>& canvas);
  /// Reads them only once, however many pictures there are.
  const Labels& labels(std::optional<int64_t> class_count);

  Model model_;
  ResultOptions options_;
  bool has_labels_;
  bool has_seen_overflow_ = false;
  std::map<std::optional<int64_t>, std::shared_ptr<const Labels>> labels_;
};

}  // namespace fusecl::cli
