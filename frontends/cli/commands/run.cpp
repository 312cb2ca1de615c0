// fusecl run
#include "frontends/cli/folder_run.h"
#include "frontends/cli/target.h"
#include "utils/fail.h"
#include "utils/file.h"

namespace fusecl::cli {
namespace {

class Run : public Command {
 public:
  void declare(Flags& flags) override {
    workload_.declare(flags, WorkloadFlags::Inputs::required);
    flags.add_text({"--output", "DIR", "Write output_0.npy, output_1.npy, ... there"}, results_.destinations.outputs);
    flags.add_text({"--labels", "FILE", "The classes' names, one on each line"}, results_.labels_file);
    flags.add_count({"--top", "N", "Show the best N (default: 5 scores, 1 in a folder, or all boxes)"}, results_.top);
    flags.add_number({"--min-score", "S", "Hide what scores less (default: 0.5 for boxes)"}, results_.min_score);
    flags.add_text({"--draw", "FILE.png|DIR", "Write each picture with its boxes or its mask"},
                   results_.destinations.drawing);
    target_.declare(flags);
  }

  Report execute() override { return workload_.names_a_folder() ? run_on_folder() : run_once(); }

 private:
  Report run_on_folder() const {
    const FolderWorkload workload = workload_.load_folder();
    const Device device = target_.device();
    Report report = run_folder(workload, device, target_.options(), results_, prints_json);
    report.json.emplace_back("device", device.info().name);
    return report;
  }

  Report run_once() const {
    const Workload workload = workload_.load();
    const Destinations& destinations = results_.destinations;
    if (!destinations.drawing.empty() && !workload.picture) fail("--draw needs a picture among the inputs");
    if (!destinations.outputs.empty()) create_folder(destinations.outputs);

    const Device device = target_.device();
    Session session = compile(workload.graph, device, target_.options());
    Results results(workload.model, results_);
    Report report = results.show(session.outputs(), session.run(workload.inputs), workload.picture, destinations);
    report.json.emplace_back("device", device.info().name);
    report.notes = workload.notes;
    results.add_notes(target_.options().precision, report.notes);
    return report;
  }

  WorkloadFlags workload_;
  TargetFlags target_;
  ResultOptions results_;
};

const Registration kRun("run", "Run a model and show its results", std::make_unique<Run>());

}  // namespace
}  // namespace fusecl::cli
