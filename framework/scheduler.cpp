#include "framework/scheduler.h"

#include <algorithm>
#include <functional>

#include "framework/cpu_launches.h"
#include "kernels/nvidia/chain.h"

namespace fusecl {
namespace {

/// Of a tensor that a GPU's cache cannot hold, a step leaves only the end there. So the next one starts at that end.
void alternate_directions(const ir::Layout& layout, std::span<kernels::Step> steps) {
  constexpr size_t kCachedBytes = 32 << 20;
  for (size_t index = 1; index < steps.size(); ++index) {
    const kernels::Step& before = steps[index - 1];
    const auto is_left_in_part = [&](const kernels::Operand& operand) {
      return layout.storages[operand.storage].byte_size() > kCachedBytes &&
             std::ranges::count(before.kernel.operands, operand.storage, &kernels::Operand::storage) > 0;
    };
    steps[index].is_backwards =
        !before.is_backwards && std::ranges::any_of(steps[index].kernel.operands, is_left_in_part);
  }
}

}  // namespace

double traffic_bytes(const ir::Layout& layout, const kernels::Step& step) {
  const ir::Task& task = layout.tasks[step.task];
  double bytes = step.kernel.image < 0 ? 0 : static_cast<double>(layout.storages[step.kernel.image].byte_size());
  for (const kernels::Operand& operand : step.kernel.operands) {
    const ir::Storage& storage = layout.storages[operand.storage];
    // A slice touches only part of its storage.
    int64_t elements = storage.size;
    const auto narrow_to = [&](const ir::Access& access) {
      if (access.storage == operand.storage) elements = std::min(elements, element_count(access.view.shape()));
    };
    narrow_to(task.write);
    for (const auto& [node, access] : task.reads) narrow_to(access);
    bytes += static_cast<double>(elements * size_of(storage.data_type));
  }
  return bytes;
}

Launch launch_of(const kernels::Target& target, const std::vector<kernels::Step>& steps, size_t first, size_t end) {
  const kernels::Step& step = steps[first];
  if (step.is_dispatched && !target.is_cpu())
    return {first, end, target.device.compute_units, kernels::nvidia::kChainGroupSize};
  return {first, end, step.kernel.tiles, step.kernel.group_size};
}

std::vector<Launch> schedule(const kernels::Target& target, const ir::Layout& layout, std::vector<kernels::Step>& steps,
                             bool may_chain) {
  const size_t first_run_step =
      std::stable_partition(steps.begin(), steps.end(), std::mem_fn(&kernels::Step::is_constant)) - steps.begin();
  for (kernels::Step& step : steps) step.is_dispatched = target.is_cpu();
  if (target.is_cpu()) return cpu_launches(target, layout, steps, first_run_step);

  alternate_directions(layout, std::span(steps).subspan(first_run_step));
  std::vector<const kernels::Kernel*> in_order;
  for (size_t index = first_run_step; index < steps.size(); ++index) in_order.push_back(&steps[index].kernel);
  const std::vector<kernels::nvidia::Chain> chains = may_chain && target.kernel_class == KernelClass::matrix
                                                         ? kernels::nvidia::cut_into_chains(target, in_order)
                                                         : std::vector<kernels::nvidia::Chain>(in_order.size());
  std::vector<Launch> launches;
  size_t first = first_run_step;
  for (const auto& [length, dispatcher] : chains) {
    for (kernels::Step& step : std::span(steps).subspan(first, length)) {
      step.is_dispatched = length > 1;
      step.dispatcher = dispatcher;
    }
    launches.push_back(launch_of(target, steps, first, first + length));
    first += length;
  }
  return launches;
}

}  // namespace fusecl
