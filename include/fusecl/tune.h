// Searching for the fastest kernels of a graph's layers on one device.
#pragma once

#include <fusecl/session.h>

#include <functional>

namespace fusecl {

struct TuningOptions {
  /// Results count for this precision and this class of kernels. They are merged into the file `compile.tuning`, or
  /// without one into the store that `compile` reads by default.
  CompileOptions compile{};
  /// No layer is begun after this time, and one that has begun stops after its next candidate.
  double budget_seconds = 60;
  /// Called now and then with the share that is done, and last with 1.
  std::function<void(double done)> on_progress{};
};

/// One matrix product or convolution, which stands for all those of its size.
struct TunedLayer {
  std::string name;
  /// The layers of this size in the graph.
  int count = 1;
  /// Its size, and the loop and tile that won, as the tuning file spells them.
  std::string problem;
  std::string choice;
  double built_in_ms = 0;
  double tuned_ms = 0;
  int candidates_tried = 0;
  /// Those among them that the driver refused, or whose result was not the reference's.
  int candidates_rejected = 0;
};

struct TuningReport {
  /// The layers that the budget reached, those with the most arithmetic first.
  std::vector<TunedLayer> layers;
  size_t layers_left = 0;
  std::filesystem::path file;
};

/// Times loop, tile and work-group choices for each distinct product in `graph`, and stores the fastest that matches
/// the reference. Throws `InvalidError` before it starts if the results could not be stored.
TuningReport tune(const Graph& graph, const Device& device, const TuningOptions& options = {});

}  // namespace fusecl
