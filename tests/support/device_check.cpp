#include "tests/support/device_check.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "framework/session_state.h"
#include "graph/reference/reference.h"

namespace fusecl {
namespace {

using Snapshot = std::vector<std::vector<std::byte>>;

Snapshot take_snapshot(const Session::State& session) {
  Snapshot buffers;
  for (const size_t bytes : session.plan().memory.buffer_bytes) {
    const cl::Buffer& buffer = session.executable().binding(buffers.size()).buffer;
    buffers.emplace_back(bytes);
    if (bytes > 0) session.queue().enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, buffers.back().data());
  }
  return buffers;
}

/// Copies what `step` may write from `after` into `before`.
void allow_writes(const Plan& plan, const kernels::Step& step, const Snapshot& after, Snapshot& before) {
  const ir::StorageId id = std::ranges::find_if(step.kernel.operands, &kernels::Operand::is_written)->storage;
  const ir::Storage& storage = plan.layout.storages[id];
  const kernels::Address address = plan.address_of(id);
  const size_t element = size_of(storage.data_type);
  const auto allow = [&](size_t first, size_t count) {
    const size_t offset = address.offset + first * element;
    std::memcpy(&before[address.buffer][offset], &after[address.buffer][offset], count * element);
  };
  const ir::View view = step.is_auxiliary ? ir::View::dense({storage.size}) : plan.layout.tasks[step.task].write.view;
  const int64_t count = element_count(view.shape());
  if (view.is_dense()) return allow(view.offset, count);
  for (int64_t index = 0; index < count; ++index) allow(view.offset_of(index), 1);
}

bool are_equal(const Snapshot& a, const Snapshot& b) {
  return std::ranges::equal(
      a, b, [](const auto& x, const auto& y) { return x.empty() || std::memcmp(x.data(), y.data(), x.size()) == 0; });
}

}  // namespace

const Device& test_device() {
  // Never destroyed: drivers may have shut down by the time static objects are.
  static const Device* const kDevice = new Device(Device::best());
  return *kDevice;
}

bool is_full_sweep() {
  return std::getenv("FUSECL_FULL_SWEEP") != nullptr;
}

kernels::Target test_target(KernelClass kernel_class, Precision precision) {
  return make_target(test_device(), {.precision = precision, .kernels = kernel_class});
}

Value TestGraph::in(Shape shape, DataType type, Quantization quantization) {
  return input("in" + std::to_string(inputs().size()), std::move(shape), type, std::move(quantization));
}

Value TestGraph::weights(Shape shape, DataType type, double scale) {
  Tensor tensor = random_tensor({type, std::move(shape)}, seed_++);
  for (int64_t index = 0; scale != 1 && index < tensor.size(); ++index) tensor.set(index, tensor.at(index) * scale);
  return constant(tensor);
}

std::vector<Tensor> TestGraph::draw_inputs(uint32_t seed) const {
  std::vector<Tensor> tensors;
  for (const Port& port : inputs()) tensors.push_back(random_tensor(port.type, seed * 100 + tensors.size()));
  return tensors;
}

testing::AssertionResult matches_reference(const TestGraph& graph, const kernels::Target& target,
                                           std::vector<Tensor> inputs) {
  if (inputs.empty()) inputs = graph.draw_inputs();
  const auto session = compile_state(make_plan(*graph.ir(), target, true), test_device());
  const Plan& plan = session->plan();
  std::ostringstream faults;
  session->set_inputs(inputs);
  session->with_device(true, [&] {
    session->poison();
    Snapshot before = take_snapshot(*session);
    for (size_t step = plan.first_run_step; step < plan.steps.size(); ++step) {
      session->executable().enqueue_step(session->queue(), step);
      Snapshot after = take_snapshot(*session);
      allow_writes(plan, plan.steps[step], after, before);
      if (!are_equal(before, after))
        faults << "\nstep " << step << " (" << plan.steps[step].kernel.kind << ") wrote outside its result";
      before = std::move(after);
    }
  });

  const std::vector<Tensor> expected = reference::run(*graph.ir(), inputs);
  for (size_t index = 0; index < expected.size(); ++index) {
    const DataType type = expected[index].data_type();
    const bool is_narrow = target.precision != Precision::f32 || type == DataType::f16;
    const Comparison comparison = compare(session->output_views[index], expected[index],
                                          !is_float(type) ? 0
                                          : is_narrow     ? 2e-3
                                                          : 1e-5);
    if (comparison.passed) continue;
    faults << "\noutput " << index << ", " << to_string(expected[index].type()) << ": error " << comparison.error
           << "; element " << comparison.worst_index << " is " << comparison.worst_got << ", not "
           << comparison.worst_want;
  }
  return faults.str().empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << faults.str();
}

kernels::Target eager_cpu(int cores) {
  kernels::Target target = test_target(KernelClass::cpu);
  target.device.is_gpu = false;
  target.device.compute_units = cores;
  target.wake_cycles = 8e3;
  return target;
}

testing::AssertionResult launches_match_steps(const TestGraph& graph, const kernels::Target& target,
                                              std::map<std::string, int>& banded) {
  const auto session = compile_state(make_plan(*graph.ir(), target, true), test_device());
  const Plan& plan = session->plan();
  for (const Launch& launch : plan.launches) {
    for (size_t step = launch.first; step < launch.end && !launch.bands.empty(); ++step)
      ++banded[plan.steps[step].kernel.kind];
  }
  session->set_inputs(graph.draw_inputs());
  session->with_device(true, [&] {
    session->poison();
    for (size_t step = plan.first_run_step; step < plan.steps.size(); ++step)
      session->executable().enqueue_step(session->queue(), step);
  });
  std::vector<Tensor> by_steps;
  for (const Tensor& view : session->output_views) by_steps.push_back(view.clone());
  session->with_device(false, [&] { session->poison(); });
  session->run(true);
  for (size_t index = 0; index < by_steps.size(); ++index) {
    const Comparison comparison = compare(session->output_views[index], by_steps[index], 0);
    if (!comparison.passed) {
      return testing::AssertionFailure() << "output " << index << ": element " << comparison.worst_index << " is "
                                         << comparison.worst_got << ", not " << comparison.worst_want;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace fusecl
