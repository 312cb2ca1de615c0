#include "framework/inspection.h"

#include <set>

namespace fusecl {
namespace {

using Kind = ir::Storage::Kind;

KernelSummary summarize(const Plan& plan, const kernels::Step& step) {
  const ir::Task& task = plan.layout.tasks[step.task];
  KernelSummary summary{step.kernel.kind,
                        {},
                        {},
                        step.is_auxiliary ? "" : task.group.stop_reason,
                        plan.graph[task.result].type,
                        {},
                        step.kernel.flops,
                        traffic_bytes(plan.layout, step)};
  std::vector<ir::NodeId> nodes = task.group.members;
  if (step.inner_task) {
    const std::vector<ir::NodeId>& earlier = plan.layout.tasks[*step.inner_task].group.members;
    nodes.insert(nodes.begin(), earlier.begin(), earlier.end());
  }
  if (nodes.empty() || step.is_auxiliary) nodes = {step.is_auxiliary ? task.group.anchor : task.result};
  std::set<std::string_view> listed;
  for (const ir::NodeId id : nodes) {
    const ir::Node& node = plan.graph[id];
    if (listed.insert(node.name).second) summary.layers.push_back(node.name);
    summary.operators.emplace_back(task.group.members.empty() || step.is_auxiliary ? step.kernel.kind
                                                                                   : ir::name_of(node.op));
  }
  return summary;
}

/// Adds the kernels of a run, with the tensors that pass between them.
void add_kernels(const Plan& plan, Inspection& inspection) {
  std::vector<std::vector<size_t>> writers(plan.layout.storages.size());
  std::map<ir::StorageId, size_t> arena_tensor_of;
  for (const kernels::Step& step : std::span(plan.steps).subspan(plan.first_run_step)) {
    const size_t index = inspection.kernels.size();
    std::set<size_t> producers;
    std::set<size_t> inputs;
    std::set<size_t> outputs;
    for (const kernels::Operand& operand : step.kernel.operands) {
      const ir::Storage& storage = plan.layout.storages[operand.storage];
      std::vector<size_t>& its_writers = writers[operand.storage];
      if (operand.is_written) {
        its_writers.push_back(index);
      } else {
        producers.insert(its_writers.begin(), its_writers.end());
      }
      if (storage.kind == Kind::input) inputs.insert(storage.port);
      if (storage.kind == Kind::output && operand.is_written) outputs.insert(storage.port);
      if (storage.kind != Kind::temporary) continue;
      const auto [known, is_new] = arena_tensor_of.try_emplace(operand.storage, inspection.arena_tensors.size());
      if (is_new) {
        inspection.arena_tensors.push_back(
            {plan.address_of(operand.storage).offset, storage.byte_size(), index, index, storage.data_type});
      }
      inspection.arena_tensors[known->second].last_kernel = index;
    }
    producers.erase(index);
    KernelSummary& kernel = inspection.kernels.emplace_back(summarize(plan, step));
    kernel.producers.assign(producers.begin(), producers.end());
    kernel.inputs.assign(inputs.begin(), inputs.end());
    kernel.outputs.assign(outputs.begin(), outputs.end());
  }
  for (size_t launch = 0; launch < plan.launches.size(); ++launch) {
    for (size_t step = plan.launches[launch].first; step < plan.launches[launch].end; ++step)
      inspection.kernels[step - plan.first_run_step].launch = launch;
  }
}

}  // namespace

Inspection describe(const Plan& plan, const ir::Graph& written) {
  Inspection inspection;
  for (ir::NodeId id = 0; id < written.size(); ++id)
    inspection.nodes += written[id].is<ir::Input, ir::Constant>() ? 0 : 1;
  add_kernels(plan, inspection);
  inspection.launches = plan.launches.size();
  inspection.arena_bytes = plan.memory.buffer_bytes[kArenaBuffer];
  inspection.arena_lower_bound_bytes = plan.memory.arena_lower_bound_bytes;
  inspection.arena_no_reuse_bytes = plan.memory.arena_no_reuse_bytes;
  inspection.constant_bytes = plan.memory.buffer_bytes[kConstantBuffer];
  inspection.constant_bytes += plan.image_bytes();
  inspection.source = plan.program.source;
  return inspection;
}

}  // namespace fusecl
