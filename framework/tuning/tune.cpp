#include <fusecl/tune.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "framework/tuning/search.h"
#include "framework/tuning/store.h"
#include "graph/reference/reference.h"
#include "kernels/gemm/product.h"
#include "utils/fail.h"

namespace fusecl {
namespace {

/// The first of a plan's tasks that have one problem.
struct Layer {
  const ir::Task* task;
  kernels::GemmProblem problem;
  std::string key;
  int count = 1;

  double flops() const { return count * problem.flops(); }
};

/// Those with the most arithmetic first.
std::vector<Layer> distinct_layers(const Plan& plan, const kernels::Target& target) {
  std::vector<Layer> layers;
  ir::Layout layout = plan.layout;
  const kernels::Lowering lowering(target, layout);
  for (const kernels::Step& step : plan.steps) {
    if (step.is_auxiliary || !step.kernel.kind.starts_with("gemm")) continue;
    const ir::Task& task = plan.layout.tasks[step.task];
    const kernels::GemmProblem problem = kernels::describe_product({plan.graph, task}, lowering).problem;
    const std::string key = tuning::key_of(target, problem);
    const auto known = std::ranges::find(layers, key, &Layer::key);
    if (known == layers.end()) {
      layers.push_back({&task, problem, key});
    } else {
      ++known->count;
    }
  }
  std::ranges::stable_sort(layers, std::greater{}, &Layer::flops);
  return layers;
}

/// A graph of `members` of `layer` alone, whose output is the last of them.
ir::Graph cut_out(const ir::Graph& graph, const Layer& layer, const std::vector<ir::NodeId>& members) {
  ir::Graph part;
  std::map<ir::NodeId, ir::NodeId> copies;
  // The matrix units take halves only from a tensor that is stored as such, which an f32 input is not.
  for (const ir::NodeId id : graph[layer.task->group.anchor].operands) {
    const TensorType& type = graph[id].type;
    if (layer.problem.matrix_format == kernels::MatrixFormat::f16 && type.data_type == DataType::f32 &&
        !graph.is_static(id))
      copies[id] = part.add(ir::Cast{DataType::f32}, {part.add(ir::Input{{DataType::f16, type.shape}})});
  }
  const auto copy_of = [&](ir::NodeId id) {
    if (!copies.contains(id)) {
      copies[id] = graph.is_static(id) ? part.add(ir::Constant{reference::evaluate(graph, {id}).front()})
                                       : part.add(ir::Input{graph[id].type});
    }
    return copies[id];
  };
  for (const ir::NodeId id : members) {
    std::vector<ir::NodeId> operands = graph[id].operands;
    std::ranges::transform(operands, operands.begin(), copy_of);
    copies[id] = part.add(graph[id].op, operands);
  }
  part.add_output("result", copies[members.back()]);
  return part;
}

tuning::Example example_of(const ir::Graph& layer) {
  std::vector<Tensor> inputs;
  for (const ir::NodeId id : layer.inputs()) inputs.push_back(random_tensor(layer[id].type, inputs.size() + 1));
  return {inputs, reference::run(layer, inputs).front()};
}

}  // namespace

TuningReport tune(const Graph& graph, const Device& device, const TuningOptions& options) {
  const double budget = options.budget_seconds;
  if (!(budget > 0) || std::isinf(budget))
    fail("the tuning budget must be a number of seconds above 0, not {}", budget);
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); };
  const auto progress = [&](double done) {
    if (options.on_progress) options.on_progress(std::min(done, 1.0));
  };

  TuningReport report{.layers = {}, .file = tuning::save_results({}, options.compile.tuning)};
  const kernels::Target target = make_target(device, options.compile);
  const Plan plan = make_plan(*graph.ir(), target, options.compile.fusion);
  const std::vector<Layer> layers = distinct_layers(plan, target);
  // Small layers cost more than their arithmetic says, so time is shared out by its square root.
  double weight_left = 0;
  for (const Layer& layer : layers) weight_left += std::sqrt(layer.flops());

  for (const Layer& layer : layers) {
    if (elapsed() >= budget && !report.layers.empty()) break;
    progress(elapsed() / budget);
    const double weight = std::sqrt(layer.flops());
    const double deadline = elapsed() + (budget - elapsed()) * weight / weight_left;
    weight_left -= weight;

    const ir::Group& group = layer.task->group;
    const auto search_of = [&](const std::vector<ir::NodeId>& members) {
      const ir::Graph part = cut_out(plan.graph, layer, members);
      return tuning::Search(part, layer.problem, target, device, example_of(part), target.tuned_gemm(layer.problem));
    };
    // On random inputs, an epilogue with a pole or a step can fail even the right kernel. The bare product cannot.
    tuning::Search search = search_of(group.members);
    if (!search.has_winner()) search = search_of({group.anchor});
    const std::string& name = plan.graph[group.anchor].name;
    if (!search.has_winner())
      fail<DeviceError>("'{}': {} does not compute the reference's result", name, device.info().name);
    // Setting a layer up costs as much as a candidate, so it meets at least one: its earlier winner, if it has one.
    while (!search.is_done() && (elapsed() < deadline || search.result().candidates_tried < 2)) {
      search.step();
      progress(elapsed() / budget);
    }

    TunedLayer& tuned = report.layers.emplace_back(search.result());
    tuned.name = name;
    tuned.count = layer.count;
    tuned.problem = layer.key;
    tuned.choice = tuning::to_string(search.best());
    // At once, so that an interrupted run keeps what it found.
    tuning::Table result;
    result.set(target, layer.problem, search.best(), 1000 * tuned.tuned_ms);
    tuning::save_results(result, options.compile.tuning);
  }
  report.layers_left = layers.size() - report.layers.size();
  progress(1);
  return report;
}

}  // namespace fusecl
