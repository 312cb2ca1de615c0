// fusecl bench
#include <algorithm>

#include "framework/kernel_names.h"
#include "frontends/cli/kernel_summary.h"
#include "frontends/cli/target.h"
#include "frontends/cli/workload.h"
#include "frontends/profile.h"
#include "frontends/stopwatch.h"
#include "frontends/timing.h"
#include "utils/file.h"
#include "utils/memory.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

// Warming up takes long enough for a GPU to raise its clocks.
constexpr Duration kWarmUp{.runs = 2, .ms = 200};
constexpr Duration kDefaultTiming{.runs = 10, .ms = 500};

void add_profile(Session& session, Report& report) {
  const Profile profile = make_profile(session);
  std::vector<Json> list;
  for (const KernelProfile& row : profile.kernels) {
    Json::Members members = to_json(row.kernel);
    members.insert(
        members.end(),
        {{"ms", row.ms}, {"share", row.share}, {"gflop_per_s", row.gflop_per_s()}, {"gb_per_s", row.gb_per_s()}});
    list.push_back(Json::object(members));
  }
  report.text += '\n' + to_string(profile);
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

    const std::vector<Tensor> inputs = workload.given_or_random_inputs();
    for (size_t index = 0; index < inputs.size(); ++index)
      copy_bytes(inputs[index].bytes(), session.input(index).bytes().data());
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
