#include "framework/plan.h"

#include <algorithm>

#include "framework/calls.h"
#include "framework/context.h"
#include "framework/inspection.h"
#include "framework/matrix_units.h"
#include "framework/tuning/store.h"
#include "graph/layers.h"
#include "graph/mutators/align_pictures.h"
#include "graph/mutators/expand_softmax.h"
#include "graph/mutators/simplify.h"
#include "graph/mutators/split_reductions.h"
#include "utils/fail.h"

namespace fusecl {
namespace {

/// A plan as far as its steps.
Plan plan_steps(const ir::Graph& graph, const kernels::Target& target, bool fusion,
                const std::optional<SeparatePorts>& ports) {
  ir::verify(graph);
  Plan plan;
  plan.target = target;
  plan.graph = ir::expand_softmax(fusion ? ir::simplify(graph) : ir::canonicalize(graph), fusion);
  plan.graph = ir::split_long_reductions(plan.graph, target.device.compute_units, !target.is_cpu());
  if (fusion && target.kernel_class == KernelClass::matrix)
    plan.graph = ir::align_pictures(plan.graph, target.precision == Precision::f16);
  ir::LayoutOptions layout{.fold_movement = fusion,
                           .copies_transposes = target.is_cpu(),
                           .half_temporaries = target.precision == Precision::f16};
  layout.keep_f32 = ir::find_layers(plan.graph, graph, target.keep_f32);
  if (ports) {
    for (const auto& [port, given] : ports->inputs) layout.inputs[plan.graph.inputs().at(port)] = given;
    layout.outputs = ports->outputs;
  }
  plan.layout = ir::assign_layouts(plan.graph, ir::fuse(plan.graph, fusion), layout);
  plan.steps = kernels::lower(plan.graph, plan.layout, target, fusion);
  return plan;
}

/// Fills in the launches, the memory and the program, from the steps.
void place_steps(Plan& plan, bool may_chain, bool separate_ports) {
  plan.launches = schedule(plan.target, plan.layout, plan.steps, may_chain);
  plan.first_run_step = std::ranges::count_if(plan.steps, &kernels::Step::is_constant);
  plan.memory = plan_memory(plan.graph, plan.layout, plan.steps, plan.launches, separate_ports);
  add_program(plan);
}

}  // namespace

kernels::Address Plan::address_of(const kernels::Operand& operand) const {
  const kernels::Address start = address_of(operand.storage);
  return {start.buffer, start.offset + operand.byte_offset};
}

size_t Plan::image_bytes() const {
  size_t bytes = 0;
  for (const ir::Storage& storage : layout.storages)
    bytes += storage.image && storage.is_constant() ? storage.byte_size() : 0;
  return bytes;
}

kernels::Target make_target(const DeviceInfo& device, const CompileOptions& options) {
  kernels::Target target{device, options.kernels.value_or(device.kernel_class), options.precision};
  if (target.kernel_class == KernelClass::matrix && device.matrix_units == MatrixUnits::none)
    fail<UnsupportedError>("the matrix kernels need an NVIDIA GPU from sm_80 on, which {} is not", device.name);
  target.keep_f32 = options.keep_f32;
  tuning::use_results(target, options.tuning);
  return target;
}

kernels::Target make_target(const Device& device, const CompileOptions& options) {
  const DeviceInfo& info = device.info();
  const bool needs_trial =
      info.matrix_units != MatrixUnits::none && options.kernels.value_or(info.kernel_class) == KernelClass::matrix;
  return make_target(needs_trial ? device.context().tried_info([&] { return try_matrix_units(device); }) : info,
                     options);
}

Plan make_plan(const ir::Graph& graph, const kernels::Target& target, bool fusion,
               const std::optional<SeparatePorts>& ports) {
  Plan plan = plan_steps(graph, target, fusion, ports);
  // Nothing would read a chain's flag behind the caller's own buffers.
  place_steps(plan, fusion && !ports, ports.has_value());
  plan.inspection = describe(plan, graph);
  return plan;
}

Plan make_repeated_plan(const ir::Graph& graph, const kernels::Target& target, int times) {
  Plan plan = plan_steps(graph, target, true, {});
  std::vector<kernels::Step> run = plan.steps;
  std::erase_if(run, std::mem_fn(&kernels::Step::is_constant));
  for (int turn = 1; turn < times; ++turn) plan.steps.insert(plan.steps.end(), run.begin(), run.end());
  plan.repeats = times;
  place_steps(plan, true, false);
  return plan;
}

Inspection inspect(const Graph& graph, const Device& device, const CompileOptions& options) {
  return make_plan(*graph.ir(), make_target(device, options), options.fusion).inspection;
}

}  // namespace fusecl
