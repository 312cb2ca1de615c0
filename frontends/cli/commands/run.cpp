// fusecl run
#include <fusecl/npy.h>

#include "frontends/cli/results.h"
#include "frontends/cli/target.h"
#include "utils/fail.h"
#include "utils/file.h"

namespace fusecl::cli {
namespace {

class Run : public Command {
 public:
  void declare(Flags& flags) override {
    workload_.declare(flags, WorkloadFlags::Inputs::required);
    flags.add_text({"--output", "DIR", "Write output_0.npy, output_1.npy, ... there"}, output_folder_);
    flags.add_text({"--labels", "FILE", "The classes' names, one on each line"}, results_.labels_file);
    flags.add_count({"--top", "N", "Show the best N (default: 5 scores, or all boxes)"}, results_.top);
    flags.add_number({"--min-score", "S", "Hide what scores less (default: 0.5 for boxes)"}, results_.min_score);
    flags.add_text({"--draw", "FILE.png", "Write the picture with its boxes or its mask"}, results_.drawing_file);
    target_.declare(flags);
  }

  Report execute() override {
    const Workload workload = workload_.load();
    if (!results_.drawing_file.empty() && !workload.picture) fail("--draw needs a picture among the inputs");
    if (!output_folder_.empty()) create_folder(output_folder_);

    const Device device = target_.device();
    const std::vector<Tensor> outputs = compile(workload.graph, device, target_.options()).run(workload.inputs);
    for (size_t index = 0; !output_folder_.empty() && index < outputs.size(); ++index) {
      save_npy(fmt::format("{}/output_{}.npy", output_folder_, index), outputs[index]);
    }

    Report report = show_results(workload, outputs, results_);
    report.json.emplace_back("device", device.info().name);
    report.notes = workload.notes;
    return report;
  }

 private:
  WorkloadFlags workload_;
  TargetFlags target_;
  ResultOptions results_;
  std::string output_folder_;
};

const Registration kRun("run", "Run a model and show its results", std::make_unique<Run>());

}  // namespace
}  // namespace fusecl::cli
