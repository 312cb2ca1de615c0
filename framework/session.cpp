#include <fusecl/session.h>

#include "framework/session_state.h"
#include "utils/fail.h"

namespace fusecl {
namespace {

const Tensor& port(const std::vector<Tensor>& views, size_t index, std::string_view kind) {
  if (index >= views.size()) fail("there is no {} {}: the graph has {}", kind, index, views.size());
  return views[index];
}

/// `graph` with only the types of its constants, which are no longer needed once there is a plan.
ir::Graph without_weights(const ir::Graph& graph) {
  ir::Graph result;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    result.add(node.is<ir::Constant>() ? ir::Constant{Tensor::wrap(node.type, nullptr)} : node.op, node.operands,
               node.name);
  }
  for (const ir::Output& output : graph.outputs()) result.add_output(output.name, output.node);
  return result;
}

}  // namespace

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

const std::vector<Port>& Session::inputs() const {
  return state_->input_ports;
}

const std::vector<Port>& Session::outputs() const {
  return state_->output_ports;
}

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) {
  state_->set_inputs(inputs);
  run_in_place();
  std::vector<Tensor> outputs;
  for (const Tensor& view : state_->output_views) outputs.push_back(view.clone());
  return outputs;
}

Tensor Session::input(size_t index) {
  return port(state_->input_views, index, "input");
}

void Session::run_in_place() {
  state_->run(true);
}

Tensor Session::output(size_t index) {
  return port(state_->output_views, index, "output");
}

void Session::run_on_device() {
  state_->run(false);
}

std::vector<KernelTime> Session::profile() {
  std::vector<KernelTime> times;
  state_->with_device(false, [&] {
    const Plan& plan = state_->plan();
    Device::Context& device = state_->device().context();
    // A queue of its own, because time stamps slow every launch down.
    const cl::CommandQueue queue(device.context(), device.device(), CL_QUEUE_PROFILING_ENABLE);
    state_->queue().finish();
    std::vector<cl::Event> events(plan.steps.size() - plan.first_run_step);
    try {
      for (size_t index = 0; index < events.size(); ++index)
        state_->executable().enqueue_step(queue, plan.first_run_step + index, &events[index]);
    } catch (...) {
      // The next run, on the session's own queue, must not share the arena with the steps that are queued.
      clFinish(queue());
      throw;
    }
    queue.finish();
    for (const cl::Event& event : events) {
      const cl_ulong start = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
      const cl_ulong end = event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
      const cl_ulong origin = events[0].getProfilingInfo<CL_PROFILING_COMMAND_START>();
      times.push_back({static_cast<double>(start - origin) * 1e-6, static_cast<double>(end - start) * 1e-6});
    }
  });
  return times;
}

const Inspection& Session::inspection() const {
  return state_->plan().inspection;
}

Session compile(const Graph& graph, const Device& device, const CompileOptions& options) {
  return Session(compile_state(graph, device, options, [](Plan& plan) { plan.graph = without_weights(plan.graph); }));
}

}  // namespace fusecl
