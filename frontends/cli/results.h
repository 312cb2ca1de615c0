// Showing a run's outputs as people want them.
#pragma once

#include "frontends/cli/workload.h"

namespace fusecl::cli {

struct ResultOptions {
  /// Replaces the labels that the model carries.
  std::string labels_file{};
  std::optional<int64_t> top{};
  std::optional<double> min_score{};
  /// Where to write the picture with its boxes or its mask.
  std::string drawing_file{};
};

/// Boxes for a detector, classes' shares for a mask, the best scores for a classifier, and else a summary of each
/// output.
Report show_results(const Workload& workload, const std::vector<Tensor>& outputs, const ResultOptions& options);

}  // namespace fusecl::cli
