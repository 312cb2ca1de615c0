#include "framework/memory_manager.h"

#include <algorithm>

#include "framework/arena.h"
#include "utils/math.h"

namespace fusecl {
namespace {

using Kind = ir::Storage::Kind;

/// A GPU's cache line, which packed weights must not straddle. It also suits a CPU's widest vector.
constexpr int64_t kAlignment = 128;

size_t aligned_size(const ir::Storage& storage) {
  return round_up(static_cast<int64_t>(storage.byte_size()), kAlignment);
}

/// The steps of a run that use each storage first and last.
using Lifetimes = std::vector<std::optional<Block>>;

Lifetimes find_lifetimes(const ir::Layout& layout, const std::vector<kernels::Step>& steps) {
  Lifetimes lifetimes(layout.storages.size());
  for (size_t step = 0; step < steps.size(); ++step) {
    if (steps[step].is_constant) continue;
    for (const kernels::Operand& operand : steps[step].kernel.operands) {
      std::optional<Block>& lifetime = lifetimes[operand.storage];
      lifetime = Block{aligned_size(layout.storages[operand.storage]), lifetime ? lifetime->first : step, step};
    }
  }
  return lifetimes;
}

/// Whether `task` reads each element of `source` only to compute the result at the same address.
bool can_overwrite(const ir::Graph& graph, const ir::Layout& layout, const ir::Task& task, ir::StorageId source) {
  if (task.group.attention) return false;
  const ir::Storage& from = layout.storages[source];
  const ir::Storage& to = layout.storages[task.write.storage];
  const auto covers = [&](const ir::View& view) { return view.is_dense() && element_count(view.shape()) == to.size; };
  if (from.size != to.size || size_of(from.data_type) != size_of(to.data_type) || !covers(task.write.view))
    return false;
  for (const ir::NodeId member : task.group.members) {
    const ir::Node& node = graph[member];
    const bool is_reduction = node.is<ir::Reduce>();
    if (is_reduction && graph[node.operands[0]].type.size() != to.size) return false;
    for (const ir::NodeId operand : node.operands) {
      const auto read = task.reads.find(operand);
      if (read == task.reads.end() || read->second.storage != source) continue;
      const bool in_step = is_reduction || (member != task.group.anchor && !node.is<ir::Gather>());
      if (!in_step || !covers(read->second.view)) return false;
    }
  }
  // A packed operand is none of the task's own reads, and is read many times over.
  const auto is_source = [&](const auto& read) { return read.second.storage == source; };
  return !task.group.members.empty() && std::ranges::any_of(task.reads, is_source);
}

/// Adds the slots of `launch` to `plan`, and returns the bytes that they take for one work-group.
size_t plan_slots(const Flow& flow, const Launch& launch, const Lifetimes& lifetimes, MemoryPlan& plan) {
  std::vector<ir::StorageId> storages;
  std::vector<Block> slots;
  int64_t margin = 0;
  for (size_t step = launch.first; step < launch.end; ++step) {
    const kernels::Rows& rows = flow.step(step).kernel.rows;
    margin = std::max(margin, round_up(rows.overreach_bytes, kAlignment));
    if (!flow.is_private(step, launch.end)) continue;
    const ir::StorageId id = storages.emplace_back(flow.result(step));
    ir::Storage slot{.data_type = flow.storage(id).data_type};
    for (const std::vector<kernels::Range>& band : launch.bands)
      slot.size = std::max(slot.size, rows.elements_of(band[step - launch.first]).size());
    slots.push_back({aligned_size(slot), step, lifetimes[id].value().last});
  }
  const Arena arena = plan_arena(slots);
  for (size_t index = 0; index < storages.size(); ++index) plan.slots[storages[index]] = margin + arena.offsets[index];
  return arena.bytes + 2 * margin;
}

/// Places the slots of bands and the temporaries in the arena.
void place_in_arena(const ir::Graph& graph, const ir::Layout& layout, const std::vector<kernels::Step>& steps,
                    const std::vector<Launch>& launches, const Lifetimes& lifetimes, MemoryPlan& plan) {
  std::vector<Block> blocks;
  std::map<ir::StorageId, size_t> block_of;
  std::vector<const Launch*> banded(steps.size());
  const Flow flow(layout, steps);
  size_t groups = 0;
  for (const Launch& launch : launches) {
    if (launch.bands.empty()) continue;
    std::fill_n(&banded[launch.first], launch.end - launch.first, &launch);
    plan.slots_bytes = std::max(plan.slots_bytes, plan_slots(flow, launch, lifetimes, plan));
    groups = std::max<size_t>(groups, launch.groups);
  }
  // They keep their place for the whole run, since a core is slow to take memory over from another's cache.
  plan.arena_no_reuse_bytes = groups * plan.slots_bytes;
  if (groups > 0) blocks.push_back({groups * plan.slots_bytes, 0, steps.size() - 1});
  for (size_t index = 0; index < steps.size(); ++index) {
    const kernels::Step& step = steps[index];
    for (const kernels::Operand& operand : step.kernel.operands) {
      const ir::Storage& storage = layout.storages[operand.storage];
      if (storage.kind != Kind::temporary || block_of.contains(operand.storage)) continue;
      Block lifetime = lifetimes[operand.storage].value();
      // Bands go through their launch's steps at their own pace, so what they share lives from its start to its end.
      if (!plan.slots.contains(operand.storage)) {
        if (banded[lifetime.first] != nullptr) lifetime.first = banded[lifetime.first]->first;
        if (banded[lifetime.last] != nullptr) lifetime.last = banded[lifetime.last]->end - 1;
      }
      plan.arena_no_reuse_bytes += lifetime.bytes;
      const auto dying = std::ranges::find_if(step.kernel.operands, [&](const kernels::Operand& source) {
        return !step.is_auxiliary && !step.inner_task &&
               (banded[index] == nullptr ||
                (plan.slots.contains(operand.storage) && plan.slots.contains(source.storage))) &&
               block_of.contains(source.storage) && blocks[block_of[source.storage]].last == index &&
               can_overwrite(graph, layout, layout.tasks[step.task], source.storage);
      });
      if (dying == step.kernel.operands.end()) {
        block_of[operand.storage] = blocks.size();
        blocks.push_back(lifetime);
      } else {
        const size_t block = block_of[operand.storage] = block_of[dying->storage];
        blocks[block].last = lifetime.last;
      }
    }
  }
  const Arena arena = plan_arena(blocks);
  for (const auto& [storage, block] : block_of) plan.addresses[storage] = {kArenaBuffer, arena.offsets[block]};
  for (auto& [storage, slot] : plan.slots) slot += arena.offsets.front();
  plan.buffer_bytes[kArenaBuffer] = arena.bytes;
  plan.arena_lower_bound_bytes = arena.lower_bound_bytes;
}

/// Gives what only the constant steps use an address in the staging buffer, from whose start each step begins anew.
void place_in_staging(const ir::Layout& layout, const std::vector<kernels::Step>& steps, MemoryPlan& plan) {
  for (const kernels::Step& step : steps) {
    size_t staged = 0;
    for (const kernels::Operand& operand : step.kernel.operands) {
      std::optional<kernels::Address>& address = plan.addresses[operand.storage];
      if (!address) address = {kArenaBuffer, staged};
      if (!step.is_constant || address->buffer != kArenaBuffer) continue;
      staged = address->offset + aligned_size(layout.storages[operand.storage]);
      plan.staging_bytes = std::max(plan.staging_bytes, staged);
    }
  }
}

}  // namespace

MemoryPlan plan_memory(const ir::Graph& graph, const ir::Layout& layout, const std::vector<kernels::Step>& steps,
                       const std::vector<Launch>& launches, bool separate_ports) {
  const size_t first_output = separate_ports ? kInputBuffer + graph.inputs().size() : kOutputBuffer;
  MemoryPlan plan{std::vector<std::optional<kernels::Address>>(layout.storages.size()),
                  std::vector<size_t>(first_output + (separate_ports ? graph.outputs().size() : 1))};
  const Lifetimes lifetimes = find_lifetimes(layout, steps);
  place_in_arena(graph, layout, steps, launches, lifetimes, plan);

  const auto append = [&](size_t id, size_t buffer) {
    plan.addresses[id] = {buffer, plan.buffer_bytes[buffer]};
    plan.buffer_bytes[buffer] += aligned_size(layout.storages[id]);
  };
  for (size_t id = 0; id < layout.storages.size(); ++id) {
    const ir::Storage& storage = layout.storages[id];
    const size_t port = separate_ports ? storage.port : 0;
    if (storage.kind == Kind::input) append(id, kInputBuffer + port);
    if (storage.kind == Kind::output) append(id, first_output + port);
    if ((storage.kind == Kind::packed && !storage.image) || (storage.kind == Kind::constant && lifetimes[id]))
      append(id, kConstantBuffer);
  }
  place_in_staging(layout, steps, plan);
  return plan;
}

}  // namespace fusecl
