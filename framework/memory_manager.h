// Gives every storage its address: temporaries share an arena by their lifetimes, and the rest lie side by side.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "framework/scheduler.h"
#include "kernels/program.h"

namespace fusecl {

// The buffers of a plan. While constants are packed, a staging buffer stands in for the arena.
inline constexpr size_t kArenaBuffer = 0;
inline constexpr size_t kConstantBuffer = 1;
inline constexpr size_t kInputBuffer = 2;
inline constexpr size_t kOutputBuffer = 3;

struct MemoryPlan {
  /// For each storage; nothing for one that is never used.
  std::vector<std::optional<kernels::Address>> addresses;
  /// The size of each buffer.
  std::vector<size_t> buffer_bytes;
  /// The largest constant that is only packed, and never read by a run. Each passes through the staging buffer,
  /// and so does each packed constant on its way into an image.
  size_t staging_bytes = 0;
  size_t arena_lower_bound_bytes = 0;
  size_t arena_no_reuse_bytes = 0;
  /// For each storage that only passes between the steps of a launch in bands, where in the arena the first work-group
  /// keeps its band of it. The storage's own address serves only when the steps are launched one by one.
  std::map<ir::StorageId, size_t> slots{};
  /// From one work-group's slots to the next one's.
  size_t slots_bytes = 0;
};

/// `steps` are in the order they run. With `separate_ports`, each input and then each output has a buffer of its own,
/// from `kInputBuffer` on.
MemoryPlan plan_memory(const ir::Graph& graph, const ir::Layout& layout, const std::vector<kernels::Step>& steps,
                       const std::vector<Launch>& launches, bool separate_ports = false);

}  // namespace fusecl
