#include "framework/plan.h"

#include <algorithm>

#include "framework/context.h"
#include "framework/inspection.h"
#include "framework/matrix_units.h"
#include "framework/tuning/store.h"
#include "graph/layers.h"
#include "graph/mutators/align_pictures.h"
#include "graph/mutators/expand_softmax.h"
#include "graph/mutators/simplify.h"
#include "graph/mutators/split_reductions.h"
#include "kernels/nvidia/chain.h"
#include "utils/fail.h"

namespace fusecl {
namespace {

/// Adds the zeros through which work-groups share out bands, if there are any, behind the constants.
kernels::Address add_band_claims(Plan& plan) {
  if (std::ranges::all_of(plan.launches, [](const Launch& launch) { return launch.bands.empty(); })) return {};
  const Tensor zeros = Tensor::filled({DataType::i32, {kernels::claim_words(plan.target)}}, 0);
  plan.layout.add({ir::Storage::Kind::constant, DataType::i32, zeros.size(), 0, zeros});
  const kernels::Address address{kConstantBuffer, plan.memory.buffer_bytes[kConstantBuffer]};
  plan.memory.addresses.emplace_back(address);
  plan.memory.buffer_bytes[kConstantBuffer] += zeros.bytes().size();
  return address;
}

/// Adds a call for each band and step of `launch`, from the calls of its steps.
void add_band_calls(const Plan& plan, const Launch& launch, std::vector<kernels::Call>& calls) {
  for (int64_t band = 0; band < std::ssize(launch.bands); ++band) {
    const auto group = static_cast<size_t>(band * launch.groups / std::ssize(launch.bands));
    // A slot holds only the band's own elements, so a body gets the address at which the whole tensor would start.
    std::map<ir::StorageId, size_t> starts;
    for (size_t step = launch.first; step < launch.end; ++step) {
      kernels::Call call = calls[step];
      call.rows = launch.bands[band][step - launch.first];
      for (size_t index = 0; index < call.addresses.size(); ++index) {
        const kernels::Operand& operand = call.kernel->operands[index];
        const auto slot = plan.memory.slots.find(operand.storage);
        if (slot == plan.memory.slots.end()) continue;
        if (operand.is_written) {
          starts[operand.storage] = slot->second + group * plan.memory.slots_bytes -
                                    call.kernel->rows.elements_of(call.rows).first * size_of(operand.data_type);
        }
        call.addresses[index].offset = starts.at(operand.storage) + operand.byte_offset;
      }
      calls.push_back(std::move(call));
    }
  }
}

std::vector<kernels::Call> calls_of(Plan& plan) {
  std::vector<kernels::Call> calls;
  for (const kernels::Step& step : plan.steps) {
    kernels::Call call{.kernel = &step.kernel, .is_dispatched = step.is_dispatched, .dispatcher = step.dispatcher};
    for (const kernels::Operand& operand : step.kernel.operands) call.addresses.push_back(plan.address_of(operand));
    calls.push_back(std::move(call));
  }
  for (Launch& launch : plan.launches) {
    launch.first_band_call = calls.size();
    add_band_calls(plan, launch, calls);
  }
  return calls;
}

/// Fills in the launches, the memory and the program, from the steps.
void place_steps(Plan& plan, bool may_chain, bool separate_ports) {
  plan.launches = schedule(plan.target, plan.layout, plan.steps, may_chain);
  plan.first_run_step = std::ranges::count_if(plan.steps, &kernels::Step::is_constant);
  plan.memory = plan_memory(plan.graph, plan.layout, plan.steps, plan.launches, separate_ports);
  plan.chain_state.reset();
  if (!plan.target.is_cpu() && std::ranges::any_of(plan.steps, &kernels::Step::is_dispatched)) {
    plan.chain_state = {kOutputBuffer, plan.memory.buffer_bytes[kOutputBuffer]};
    plan.memory.buffer_bytes[kOutputBuffer] += kernels::nvidia::kChainStateBytes;
  }
  const kernels::Address band_claims = add_band_claims(plan);
  plan.program = kernels::assemble_program(plan.target, calls_of(plan), plan.memory.buffer_bytes.size(),
                                           plan.chain_state, band_claims);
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
  // Nothing would read a chain's flag behind the caller's own buffers.
  place_steps(plan, fusion && !ports, ports.has_value());
  plan.inspection = describe(plan, graph);
  return plan;
}

Plan repeated(Plan plan, int times) {
  const std::vector<kernels::Step> run(plan.steps.begin() + static_cast<ptrdiff_t>(plan.first_run_step),
                                       plan.steps.end());
  for (int turn = 1; turn < times; ++turn) plan.steps.insert(plan.steps.end(), run.begin(), run.end());
  plan.repeats = times;
  place_steps(plan, true, false);
  return plan;
}

Inspection inspect(const Graph& graph, const Device& device, const CompileOptions& options) {
  return make_plan(*graph.ir(), make_target(device, options), options.fusion).inspection;
}

}  // namespace fusecl
