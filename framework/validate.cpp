#include <fusecl/validate.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "framework/session_state.h"
#include "graph/random_inputs.h"
#include "graph/reference/reference.h"
#include "utils/fail.h"
#include "utils/weights.h"

namespace fusecl {
namespace {

class Tolerances {
 public:
  Tolerances(const ir::Graph& graph, const ValidationOptions& options)
      : chosen_(options.tolerance), is_narrow_(options.compile.precision != Precision::f32) {
    for (ir::NodeId id = 0; id < graph.size(); ++id) {
      if (graph.is_static(id)) continue;
      const TensorType& type = graph[id].type;
      is_narrow_ |= type.data_type == DataType::f16;
      is_quantized_ |= (!type.quantization.empty() && !graph[id].is<ir::Input>()) || ir::quantizes(graph, graph[id]);
    }
  }

  double for_group(const TensorType& type) const {
    if (is_float(type.data_type)) return chosen_.value_or(is_narrow_ ? 2e-3 : 1e-5);
    return is_8_bit_integer(type.data_type) ? 1 : 0;
  }

  /// One step in one layer grows on its way, and narrow floats may turn a near tie, so those are only reported.
  double for_output(const TensorType& type) const {
    if (is_float(type.data_type)) return chosen_.value_or(is_quantized_ ? HUGE_VAL : is_narrow_ ? 2e-2 : 1e-3);
    return is_quantized_ || is_narrow_ ? HUGE_VAL : for_group(type);
  }

 private:
  std::optional<double> chosen_;
  bool is_narrow_;
  bool is_quantized_ = false;
};

std::unordered_map<ir::NodeId, Tensor> by_node(const ir::Graph& graph, const std::vector<Tensor>& inputs) {
  std::unordered_map<ir::NodeId, Tensor> values;
  for (size_t index = 0; index < inputs.size(); ++index) values[graph.inputs()[index]] = inputs[index];
  return values;
}

/// Runs the plan one step at a time. The reference computes each group from what the device gave for the earlier ones.
std::vector<GroupReport> check_groups(Session::State& session, const std::vector<Tensor>& inputs,
                                      const Tolerances& tolerances, const ValidationOptions& options) {
  const Plan& plan = session.plan();
  std::unordered_map<ir::NodeId, Tensor> known = by_node(plan.graph, inputs);
  std::vector<GroupReport> reports;
  session.with_device(true, [&] {
    session.poison();
    for (size_t step = plan.first_run_step; step < plan.steps.size(); ++step) {
      session.executable().enqueue_step(session.queue(), step);
      if (plan.steps[step].is_auxiliary) continue;
      const ir::Task& task = plan.layout.tasks[plan.steps[step].task];
      const TensorType& type = plan.graph[task.result].type;
      Tensor got = session.read(task.write, type);
      if (options.on_group) options.on_group(reports.size(), got);
      const Tensor want = aligned(reference::evaluate(plan.graph, {task.result}, known).front());
      reports.push_back(
          {plan.inspection.kernels[step - plan.first_run_step], compare(got, want, tolerances.for_group(type))});
      known.try_emplace(task.result, std::move(got));
    }
  });
  return reports;
}

/// The results that `plan` stores as half, and that half cannot hold. The reference alone computes them, because on the
/// device the first overflow spoils all that is behind it.
std::vector<std::string> find_layers_beyond_half(const Plan& plan, const std::vector<Tensor>& inputs,
                                                 const Tolerances& tolerances) {
  std::unordered_map<ir::NodeId, Tensor> known = by_node(plan.graph, inputs);
  std::vector<std::string> layers;
  for (const ir::Task& task : plan.layout.tasks) {
    const ir::Node& node = plan.graph[task.result];
    const Tensor exact = known[task.result] = reference::evaluate(plan.graph, {task.result}, known).front();
    const DataType stored = plan.layout.storages[task.write.storage].data_type;
    if (stored == node.type.data_type || std::ranges::count(layers, node.name) > 0) continue;
    if (!compare(exact.converted(stored), exact, tolerances.for_group(node.type)).passed) layers.push_back(node.name);
  }
  return layers;
}

}  // namespace

bool OutputReport::passed() const {
  return against_reference.passed && against_unfused.passed && (!against_expected || against_expected->passed);
}

bool ValidationReport::passed() const {
  return !first_mismatch() && std::ranges::all_of(outputs, &OutputReport::passed);
}

std::optional<size_t> ValidationReport::first_mismatch() const {
  const auto wrong = std::ranges::find_if(groups, [](const GroupReport& group) { return !group.comparison.passed; });
  return wrong == groups.end() ? std::nullopt : std::optional<size_t>(wrong - groups.begin());
}

ValidationReport validate(const Graph& graph, const Device& device, const std::vector<Tensor>& given_inputs,
                          const ValidationOptions& options) {
  const std::vector<Port> outputs = graph.outputs();
  if (!options.expected.empty() && options.expected.size() != outputs.size()) {
    fail("the graph has {} outputs, but {} are expected", outputs.size(), options.expected.size());
  }
  const Tolerances tolerances(*graph.ir(), options);
  std::unique_ptr<Session::State> state = compile_state(graph, device, options.compile);
  const std::vector<Tensor> inputs = given_inputs.empty() ? random_inputs(graph.inputs()) : given_inputs;
  state->set_inputs(inputs);
  auto host_run = std::async(std::launch::async, [&] { return reference::run(*graph.ir(), inputs); });
  ValidationReport report{check_groups(*state, inputs, tolerances, options), {}};
  const bool stores_halves = options.compile.precision == Precision::f16;
  if (stores_halves && report.first_mismatch())
    report.layers_beyond_half = find_layers_beyond_half(state->plan(), inputs, tolerances);
  state->with_device(false, [&] { state->poison(); });
  const std::vector<Tensor> fused = Session(std::move(state)).run(inputs);

  const auto against = [&](size_t output, const std::vector<Tensor>& wanted) {
    return compare(fused[output], wanted[output], tolerances.for_output(outputs[output].type));
  };
  CompileOptions without_fusion = options.compile;
  without_fusion.fusion = false;
  std::vector<Tensor> unfused = compile(graph, device, without_fusion).run(inputs);
  const std::vector<Tensor> on_host = host_run.get();
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Comparison with_reference = against(index, on_host);
    // Unfused, the values inside a group are stored as half too, and they may overflow where its result does not.
    if (without_fusion.precision == Precision::f16 && with_reference.passed && !against(index, unfused).passed) {
      without_fusion.precision = Precision::f32;
      unfused = compile(graph, device, without_fusion).run(inputs);
    }
    report.outputs.push_back({outputs[index].name, with_reference, against(index, unfused), std::nullopt});
    if (!options.expected.empty()) report.outputs.back().against_expected = against(index, options.expected);
  }
  return report;
}

}  // namespace fusecl
