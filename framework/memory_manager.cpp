#include "framework/memory_manager.h"

#include <algorithm>

#include "framework/arena.h"
#include "utils/math.h"

namespace fusecl {
namespace {

using Kind = ir::Storage::Kind;

/// A cache line, and the widest vector.
constexpr int64_t kAlignment = 64;

size_t aligned_size(const ir::Storage& storage) {
  return round_up(static_cast<int64_t>(storage.byte_size()), kAlignment);
}

/// The steps of a run that use each storage first and last.
std::vector<std::optional<Block>> find_lifetimes(const ir::Layout& layout, const std::vector<kernels::Step>& steps) {
  std::vector<std::optional<Block>> lifetimes(layout.storages.size());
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

}  // namespace

MemoryPlan plan_memory(const ir::Graph& graph, const ir::Layout& layout, const std::vector<kernels::Step>& steps,
                       bool separate_ports) {
  const size_t first_output = separate_ports ? kInputBuffer + graph.inputs().size() : kOutputBuffer;
  MemoryPlan plan{std::vector<std::optional<kernels::Address>>(layout.storages.size()),
                  std::vector<size_t>(first_output + (separate_ports ? graph.outputs().size() : 1))};
  const std::vector<std::optional<Block>> lifetimes = find_lifetimes(layout, steps);

  std::vector<Block> blocks;
  std::map<ir::StorageId, size_t> block_of;
  for (size_t index = 0; index < steps.size(); ++index) {
    const kernels::Step& step = steps[index];
    for (const kernels::Operand& operand : step.kernel.operands) {
      const ir::Storage& storage = layout.storages[operand.storage];
      if (storage.kind != Kind::temporary || block_of.contains(operand.storage)) continue;
      const Block& lifetime = lifetimes[operand.storage].value();
      plan.arena_no_reuse_bytes += lifetime.bytes;
      const auto dying = std::ranges::find_if(step.kernel.operands, [&](const kernels::Operand& source) {
        return !step.is_auxiliary && !step.inner_task && block_of.contains(source.storage) &&
               blocks[block_of[source.storage]].last == index &&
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
  plan.buffer_bytes[kArenaBuffer] = arena.bytes;
  plan.arena_lower_bound_bytes = arena.lower_bound_bytes;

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
  return plan;
}

}  // namespace fusecl
