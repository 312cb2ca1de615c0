#include "framework/calls.h"

#include <algorithm>

#include "kernels/nvidia/chain.h"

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
    kernels::Call call{.kernel = &step.kernel,
                       .is_dispatched = step.is_dispatched,
                       .dispatcher = step.dispatcher,
                       .is_backwards = step.is_backwards};
    for (const kernels::Operand& operand : step.kernel.operands) call.addresses.push_back(plan.address_of(operand));
    calls.push_back(std::move(call));
  }
  for (Launch& launch : plan.launches) {
    launch.first_band_call = calls.size();
    add_band_calls(plan, launch, calls);
  }
  return calls;
}

}  // namespace

void add_program(Plan& plan) {
  plan.chain_state.reset();
  if (!plan.target.is_cpu() && std::ranges::any_of(plan.steps, &kernels::Step::is_dispatched)) {
    plan.chain_state = {kOutputBuffer, plan.memory.buffer_bytes[kOutputBuffer]};
    plan.memory.buffer_bytes[kOutputBuffer] += kernels::nvidia::kChainStateBytes;
  }
  const kernels::Address band_claims = add_band_claims(plan);
  plan.program = kernels::assemble_program(plan.target, calls_of(plan), plan.memory.buffer_bytes.size(),
                                           plan.chain_state, band_claims);
}

}  // namespace fusecl
