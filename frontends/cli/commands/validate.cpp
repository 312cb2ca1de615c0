// fusecl validate
#include <fusecl/npy.h>
#include <fusecl/validate.h>

#include "frontends/cli/kernel_summary.h"
#include "frontends/cli/target.h"
#include "frontends/cli/workload.h"
#include "utils/fail.h"
#include "utils/file.h"

namespace fusecl::cli {
namespace {

Json::Members to_json(const Comparison& comparison) {
  return {{"passed", comparison.passed},       {"error", comparison.error},
          {"tolerance", comparison.tolerance}, {"worst_index", comparison.worst_index},
          {"worst_got", comparison.worst_got}, {"worst_want", comparison.worst_want}};
}

Json::Members to_json(const ValidationReport& report) {
  std::vector<Json> groups;
  for (const GroupReport& group : report.groups) {
    Json::Members members = cli::to_json(group.kernel);
    members.emplace_back("against_reference", Json::object(to_json(group.comparison)));
    groups.push_back(Json::object(members));
  }
  std::vector<Json> outputs;
  for (const OutputReport& output : report.outputs) {
    Json::Members members{{"name", output.name},
                          {"passed", output.passed()},
                          {"against_reference", Json::object(to_json(output.against_reference))},
                          {"against_unfused", Json::object(to_json(output.against_unfused))}};
    if (output.against_expected)
      members.emplace_back("against_expected", Json::object(to_json(*output.against_expected)));
    outputs.push_back(Json::object(members));
  }
  const std::optional<size_t> first = report.first_mismatch();
  return {{"passed", report.passed()},
          {"first_mismatch", first ? Json(*first) : Json()},
          {"layers_beyond_half", report.layers_beyond_half},
          {"groups", groups},
          {"outputs", outputs}};
}

std::vector<Tensor> load_expected(const std::vector<std::string>& files, const std::vector<Port>& ports) {
  if (!files.empty() && files.size() != ports.size()) {
    fail("--expect takes one file for each output, not {} for {}", files.size(), ports.size());
  }
  std::vector<Tensor> expected;
  for (const std::string& file : files) {
    const Port& port = ports[expected.size()];
    const Shape& shape = expected.emplace_back(load_npy(file, port.type)).shape();
    if (shape != port.type.shape) {
      fail("{} has the shape {}, but the model's output is '{}' {}", file, to_string(shape), port.name,
           to_string(port.type));
    }
  }
  return expected;
}

class Validate : public Command {
 public:
  void declare(Flags& flags) override {
    workload_.declare(flags, WorkloadFlags::Inputs::random_by_default);
    flags.add_number({"--tolerance", "T", "The relative error at which every float comparison still passes"},
                     tolerance_);
    flags.add_list({"--expect", "FILE.npy", "Outputs from elsewhere to compare with as well"}, expected_files_);
    flags.add_text({"--dump", "DIR", "Write the inputs and each fused group's result there"}, dump_folder_);
    target_.declare(flags);
  }

  Report execute() override {
    if (tolerance_ && *tolerance_ < 0) fail("--tolerance must not be negative");
    const Workload workload = workload_.load();
    ValidationOptions options{.compile = target_.options(),
                              .tolerance = tolerance_,
                              .expected = load_expected(expected_files_, workload.graph.outputs())};
    if (!dump_folder_.empty()) {
      const auto dump = [this](std::string_view stem, size_t index, const Tensor& tensor) {
        save_npy(fmt::format("{}/{}_{}.npy", dump_folder_, stem, index), tensor);
      };
      create_folder(dump_folder_);
      const std::vector<Tensor> inputs = workload.given_or_random_inputs();
      for (size_t index = 0; index < inputs.size(); ++index) dump("input", index, inputs[index]);
      options.on_group = [dump](size_t group, const Tensor& result) { dump("group", group, result); };
    }

    const Device device = target_.device();
    const ValidationReport validation = validate(workload.graph, device, workload.inputs, options);
    Report report{to_string(validation), to_json(validation), workload.notes,
                  validation.passed() ? ExitStatus::done : ExitStatus::mismatch};
    report.json.emplace_back("device", device.info().name);
    return report;
  }

 private:
  WorkloadFlags workload_;
  TargetFlags target_;
  std::optional<double> tolerance_;
  std::vector<std::string> expected_files_;
  std::string dump_folder_;
};

const Registration kValidate("validate", "Check the fused kernels against unfused ones and the host reference",
                             std::make_unique<Validate>());

}  // namespace
}  // namespace fusecl::cli
