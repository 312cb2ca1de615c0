#include "kernels/nvidia/chain.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/nvidia/instructions.h"
#include "utils/math.h"

namespace fusecl::kernels::nvidia {
namespace {

constexpr int64_t kScratchAlignment = 128;

}  // namespace

int teams_in_chain(const Target& target, const Kernel& kernel) {
  constexpr int64_t kOwnBytes = 128;  // The chain's own local memory.
  if (kernel.scratch_bytes == 0) return kChainGroupSize / kernel.group_size;
  if (kernel.group_size % kWarp != 0) return 0;
  const int64_t memory = std::max(target.device.local_memory_bytes, target.device.matrix_memory_bytes) - kOwnBytes;
  const int64_t wanted = ceil_div(kernel.tiles, target.device.compute_units);
  return static_cast<int>(
      std::min({int64_t{kChainGroupSize / kernel.group_size}, wanted, memory / (16 * team_scratch(kernel))}));
}

int64_t team_scratch(const Kernel& kernel) {
  return round_up(static_cast<int64_t>(kernel.scratch_bytes), kScratchAlignment) / 16;
}

bool suits_chain(const Target& target, const Kernel& kernel) {
  // Kernels without local memory have short tiles.
  constexpr int64_t kMostShortTurns = 5;
  const int64_t turns = kernel.scratch_bytes == 0 && kernel.flops < 1e8 ? kMostShortTurns : kMostTurnsInChain;
  return kernel.tiles <= turns * teams_in_chain(target, kernel) * target.device.compute_units;
}

std::string chain_source(const Target& target, const std::vector<Call>& calls, const Address& state) {
  std::string first_slots;
  int64_t first_slot = 0;
  int64_t scratch = 1;
  for (const Call& call : calls) {
    first_slots += fmt::format("{}, ", first_slot);
    if (!call.is_dispatched) continue;
    first_slot += std::min<int64_t>(call.kernel->tiles, target.device.compute_units);
    scratch = std::max(scratch, teams_in_chain(target, *call.kernel) * team_scratch(*call.kernel));
  }
  return fmt::format("__constant int kFirstSlots[] = {{{}{}}};\n", first_slots, first_slot) +
         macro("CHAIN_SCRATCH", scratch) + macro("CHAIN_STATE", to_source(state)) +
         std::string(cl_file("nvidia_chain.cl"));
}

}  // namespace fusecl::kernels::nvidia
