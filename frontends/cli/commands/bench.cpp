// fusecl bench
#include <algorithm>
#include <numeric>

#include "frontends/cli/kernel_summary.h"
#include "frontends/cli/profile.h"
#include "frontends/cli/stopwatch.h"
#include "frontends/cli/target.h"
#include "frontends/cli/timing.h"
#include "frontends/cli/workload.h"
#include "graph/random_inputs.h"
#include "utils/file.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

// Warming up takes long enough for a GPU to raise its clocks.
constexpr Duration kWarmUp{.runs = 2, .ms = 200};
constexpr Duration kDefaultTiming{.runs = 10, .ms = 500};

void add_profile(Session& session, Report& report) {
  const std::vector<KernelSummary>& kernels = session.inspection().kernels;
  const std::vector<double> medians = profile_kernels(session);
  const double total_ms = std::accumulate(medians.begin(), medians.end(), 0.0);

  Table rows{{"kernel", "ms", "share", "GFLOP/s", "GB/s", "kind", "result", "layers"}};
  std::vector<Json> list;
  for (const KernelSummary& kernel : kernels) {
    const double ms = medians[list.size()];
    const double share = ms / total_ms;
    const double gflops = kernel.flops / ms / 1e6;
    const double gigabytes = kernel.bytes / ms / 1e6;
    rows.push_back({std::to_string(list.size()), fmt::format("{:.4f}", ms), fmt::format("{:.1f}%", 100 * share),
                    fmt::format("{:.1f}", gflops), fmt::format("{:.1f}", gigabytes), kernel.kind,
                    to_string(kernel.result), layers_of(kernel)});
    Json::Members members = to_json(kernel);
    members.insert(members.end(), {{"ms", ms}, {"share", share}, {"gflop_per_s", gflops}, {"gb_per_s", gigabytes}});
    list.push_back(Json::object(members));
  }
  report.text += '\n' + format_table(rows, ">>>>><<<");
  report.json.emplace_back("profile", list);
}

/// One run in the Trace Event format, which counts in microseconds.
Json trace(Session& session, const std::string& device_name) {
  std::vector<Json> events{Json::object(
      {{"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", Json::object({{"name", device_name}})}})};
  const std::vector<KernelTime> times = session.profile();
  for (size_t index = 0; index < times.size(); ++index) {
    const KernelSummary& kernel = session.inspection().kernels.at(index);
    events.push_back(Json::object({{"name", layers_of(kernel)},
                                   {"cat", kernel.kind},
                                   {"ph", "X"},
                                   {"pid", 1},
                                   {"tid", 1},
                                   {"ts", 1000 * times[index].start_ms},
                                   {"dur", 1000 * times[index].duration_ms},
                                   {"args", Json::object(to_json(kernel))}}));
  }
  return Json::object({{"traceEvents", events}});
}

class Bench : public Command {
 public:
  void declare(Flags& flags) override {
    workload_.declare(flags, WorkloadFlags::Inputs::random_by_default);
    flags.add_count({"--runs", "N", "The runs to time (default: half a second's worth, at least 10)"}, runs_);
    flags.add_switch("--profile", "Time each kernel as well", profile_);
    flags.add_text({"--trace", "FILE.json", "Write one run's kernels as a trace for Perfetto"}, trace_file_);
    target_.declare(flags);
  }

  Report execute() override {
    const Workload workload = workload_.load();
    const Stopwatch compiling;
    const Device device = target_.device();
    Session session = compile(workload.graph, device, target_.options());
    const double load_ms = workload.import_ms + compiling.elapsed_ms();

    const std::vector<Tensor> inputs = workload.inputs.empty() ? random_inputs(session.inputs()) : workload.inputs;
    for (size_t index = 0; index < inputs.size(); ++index) {
      Tensor view = session.input(index);
      std::ranges::copy(inputs[index].bytes(), view.bytes().begin());
    }
    const Duration timing = runs_ ? Duration{.runs = *runs_} : kDefaultTiming;
    const double first_run_ms = repeat(kWarmUp, [&] { session.run_in_place(); }).front();
    const std::vector<double> times = repeat(timing, [&] { session.run_in_place(); });
    const double device_ms = percentile(repeat(timing, [&] { session.run_on_device(); }), 50);

    const double median_ms = percentile(times, 50);
    const double p99_ms = percentile(times, 99);
    const auto ms = [](double time) { return fmt::format("{:.3f} ms", time); };
    Report report{.text = fmt::format("{} runs on {}\n", times.size(), device.info().name) +
                          format_table({{"median", ms(median_ms), "host input to host output"},
                                        {"p99", ms(p99_ms)},
                                        {"device", ms(device_ms), "inputs and outputs left on the device"},
                                        {"load", ms(load_ms), "opening the file to ready to run"},
                                        {"first run", ms(first_run_ms)}},
                                       "<><"),
                  .json = {{"median_ms", median_ms},
                           {"p99_ms", p99_ms},
                           {"device_ms", device_ms},
                           {"load_ms", load_ms},
                           {"first_run_ms", first_run_ms},
                           {"runs", times.size()},
                           {"device", device.info().name}},
                  .notes = workload.notes};
    if (profile_) add_profile(session, report);
    if (!trace_file_.empty()) write_file(trace_file_, trace(session, device.info().name).dump());
    return report;
  }

 private:
  WorkloadFlags workload_;
  TargetFlags target_;
  std::optional<int64_t> runs_;
  bool profile_ = false;
  std::string trace_file_;
};

const Registration kBench("bench", "Time a model", std::make_unique<Bench>());

}  // namespace
}  // namespace fusecl::cli
