// fusecl tune
#include <fmt/core.h>
#include <fusecl/tune.h>

#include "frontends/cli/target.h"
#include "frontends/cli/terminal.h"
#include "frontends/cli/workload.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

class Tune : public Command {
 public:
  void declare(Flags& flags) override {
    workload_.declare(flags, WorkloadFlags::Inputs::random_by_default);
    flags.add_number({"--budget", "SECONDS", "The time to search for (default: 60)"}, budget_);
    target_.declare(flags);
  }

  Report execute() override {
    const Workload workload = workload_.load();
    const Device device = target_.device();
    const ProgressBar bar("tuning");
    TuningOptions options{.compile = target_.options(), .on_progress = [&](double done) { bar.show(done); }};
    options.budget_seconds = budget_.value_or(options.budget_seconds);
    const TuningReport tuned = tune(workload.graph, device, options);

    Table rows{{"count", "built-in ms", "tuned ms", "gain", "tried", "rejected", "layer"}};
    std::vector<Json> layers;
    double built_in_ms = 0;
    double tuned_ms = 0;
    for (const TunedLayer& layer : tuned.layers) {
      built_in_ms += layer.count * layer.built_in_ms;
      tuned_ms += layer.count * layer.tuned_ms;
      rows.push_back({std::to_string(layer.count), fmt::format("{:.4f}", layer.built_in_ms),
                      fmt::format("{:.4f}", layer.tuned_ms), fmt::format("{:.2f}x", layer.built_in_ms / layer.tuned_ms),
                      std::to_string(layer.candidates_tried), std::to_string(layer.candidates_rejected), layer.name});
      layers.push_back(Json::object({{"name", layer.name},
                                     {"count", layer.count},
                                     {"problem", layer.problem},
                                     {"choice", layer.choice},
                                     {"built_in_ms", layer.built_in_ms},
                                     {"tuned_ms", layer.tuned_ms},
                                     {"tried", layer.candidates_tried},
                                     {"rejected", layer.candidates_rejected}}));
    }
    Report report{.text = "The model has no matrix product or convolution to tune.\n",
                  .json = {{"layers", layers},
                           {"layers_left", tuned.layers_left},
                           {"built_in_ms", built_in_ms},
                           {"tuned_ms", tuned_ms},
                           {"file", tuned.file.string()},
                           {"device", device.info().name}},
                  .notes = workload.notes};
    if (!layers.empty()) {
      report.text = format_table(rows, ">>>>>><") +
                    fmt::format("\nOn {} these layers take {:.3f} ms instead of {:.3f} ms.\nThe results are in {}\n",
                                device.info().name, tuned_ms, built_in_ms, tuned.file.string());
    }
    if (tuned.layers_left > 0)
      report.notes.push_back(
          fmt::format("the budget did not reach {} smaller layers; raise --budget", tuned.layers_left));
    return report;
  }

 private:
  WorkloadFlags workload_;
  TargetFlags target_;
  std::optional<double> budget_;
};

const Registration kTune("tune", "Find and store the fastest kernels for a model", std::make_unique<Tune>());

}  // namespace
}  // namespace fusecl::cli
