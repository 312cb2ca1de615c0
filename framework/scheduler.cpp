#include "framework/scheduler.h"

#include <algorithm>

namespace fusecl {
namespace {

/// Whether one core finishes `step` about as soon as a second one would have woken up to help.
bool is_small(const kernels::Target& target, const ir::Layout& layout, const kernels::Step& step) {
  constexpr double kWakeMicroseconds = 40;
  constexpr double kBytesPerMicrosecond = 60e3;
  const double flops_per_microsecond = 9e3 * target.vector_width();
  return step.kernel.tiles == 1 || target.device.compute_units == 1 ||
         step.kernel.flops / flops_per_microsecond + traffic_bytes(layout, step) / kBytesPerMicrosecond <
             kWakeMicroseconds;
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

std::vector<Launch> schedule(const kernels::Target& target, const ir::Layout& layout,
                             std::vector<kernels::Step>& steps) {
  const auto run = std::ranges::stable_partition(steps, &kernels::Step::is_constant);
  std::vector<Launch> launches;
  bool last_is_small = false;
  for (size_t index = steps.size() - run.size(); index < steps.size(); ++index) {
    // Neighbouring small steps run one after another in a single work-item, so no work-group ever waits for another.
    const bool small = target.is_cpu() && is_small(target, layout, steps[index]);
    if (small && last_is_small) {
      ++launches.back().end;
    } else {
      launches.push_back({index, index + 1, small ? 1 : steps[index].kernel.tiles});
    }
    last_is_small = small;
  }
  return launches;
}

}  // namespace fusecl
