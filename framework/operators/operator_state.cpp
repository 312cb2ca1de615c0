#include "framework/operators/operator_state.h"

#include <fusecl/ops.h>

#include <algorithm>

#include "framework/image.h"
#include "framework/operators/handles.h"
#include "graph/reference/reference.h"
#include "utils/fail.h"

namespace fusecl::operators {
namespace {

using Kind = ir::Storage::Kind;

/// A kernel may take a buffer and an offset for each port, and OpenCL promises only 1,024 bytes of arguments.
constexpr size_t kMaxPorts = 48;

Executable load(Plan plan, Device::Context& device) {
  const std::vector<Binding> unbound(plan.memory.buffer_bytes.size() - kInputBuffer);
  return on_device([&] {
    return Executable(std::move(plan), device, cl::CommandQueue(device.context(), device.device()), unbound);
  });
}

/// A command may wait for one on another queue only if that queue has been flushed.
void flush_unless_on(const cl::CommandQueue& queue, const cl::Event& event) {
  cl_command_queue its_queue = nullptr;
  event.getInfo(CL_EVENT_COMMAND_QUEUE, &its_queue);
  if (its_queue != queue()) progress_of(event);
}

}  // namespace

Value OperatorGraph::input(std::string name, const ir::PortLayout& layout) {
  ports_.inputs[ports_.inputs.size()] = layout;
  const DataType stored = layout.storage.data_type;
  return graph_.input(std::move(name), layout.view.shape(), is_float(stored) ? DataType::f32 : stored);
}

void OperatorGraph::output(std::string name, const Value& value, const ir::PortLayout& layout) {
  ports_.outputs[ports_.outputs.size()] = layout;
  graph_.output(std::move(name), value);
}

Plan OperatorGraph::plan(const kernels::Target& target) const {
  return plan_operator(graph_, target, true, ports_);
}

std::vector<Tensor> OperatorGraph::reference(const std::vector<Tensor>& inputs) const {
  const std::vector<Port> ports = graph_.inputs();
  if (inputs.size() != ports.size()) fail("the operator takes {} operands, but got {}", ports.size(), inputs.size());
  std::vector<Tensor> whole;
  for (const auto& [name, type] : ports) {
    const Value given = Graph().constant(inputs[whole.size()].converted(type.data_type));
    whole.push_back(with_context(
        name, [&given, &shape = type.shape] { return constant_value(broadcast_to(given, shape)).value(); }));
  }
  return reference::run(*graph_.ir(), whole);
}

Plan plan_operator(const Graph& graph, const kernels::Target& target, bool fusion, const SeparatePorts& ports) {
  const size_t count = graph.inputs().size() + graph.outputs().size();
  if (count > kMaxPorts)
    fail<UnsupportedError>("{} buffers are past the limit of {} for one operator", count, kMaxPorts);
  Plan plan = make_plan(*graph.ir(), target, fusion, ports);
  check_fits(plan, target.device);
  return plan;
}

Status status_of(const std::function<void()>& planning) {
  try {
    planning();
    return {};
  } catch (const InvalidError& error) {
    return {error.what()};
  } catch (const UnsupportedError& error) {
    return {error.what(), true};
  }
}

Operator::State::State(Plan plan, Device device)
    : device_(std::move(device)),
      context_(on_device([&] { return device_.context().context(); })),
      executable_(load(std::move(plan), device_.context())) {}

const std::string& Operator::State::name_of(const ir::Storage& port) const {
  const ir::Graph& graph = plan().graph;
  return port.kind == Kind::input ? graph[graph.inputs()[port.port]].name : graph.outputs()[port.port].name;
}

bool Operator::State::has_input(std::string_view name) const {
  return std::ranges::any_of(plan().graph.inputs(), [&](ir::NodeId id) { return plan().graph[id].name == name; });
}

Binding Operator::State::bind(const ir::Storage& port, const Buffer& buffer) const {
  return with_context(name_of(port), [&] {
    expect_room(buffer, port.byte_size());
    const cl::Buffer& memory = Handles::of(buffer);
    if (buffer.offset() % kBufferAlignment != 0)
      fail("the buffer's offset {} is not a multiple of {} bytes", buffer.offset(), kBufferAlignment);
    // Such a device may use the application's memory in place, and only the CPU's kernels take any address.
    const auto host_address = reinterpret_cast<uintptr_t>(memory.getInfo<CL_MEM_HOST_PTR>());
    if (device_.info().shares_host_memory && !plan().target.is_cpu() && host_address % kBufferAlignment != 0)
      fail("the buffer's host memory does not start at a multiple of {} bytes", kBufferAlignment);
    if (memory.getInfo<CL_MEM_CONTEXT>()() != context_())
      fail("the buffer belongs to another OpenCL context than the operator's device");
    const bool is_written = port.kind == Kind::output;
    if ((memory.getInfo<CL_MEM_FLAGS>() & (is_written ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY)) != 0)
      fail("the buffer is {}-only", is_written ? "read" : "write");
    return Binding{memory, buffer.offset()};
  });
}

const cl::CommandQueue& Operator::State::checked(const Queue& queue) const {
  const cl::CommandQueue& own = Handles::of(queue);
  if (own.getInfo<CL_QUEUE_CONTEXT>()() != context_() ||
      own.getInfo<CL_QUEUE_DEVICE>()() != device_.context().device()()) {
    fail("the queue belongs to another OpenCL context or device than the operator");
  }
  return own;
}

std::vector<cl::Event> Operator::State::wait_list(const cl::CommandQueue& queue,
                                                  const std::vector<Event>& after) const {
  std::vector<cl::Event> events;
  for (const Event& event : after) {
    const cl::Event& own = Handles::of(event);
    if (own() == nullptr) continue;
    if (own.getInfo<CL_EVENT_CONTEXT>()() != context_())
      fail("an event belongs to another OpenCL context than the operator's device");
    events.push_back(own);
  }
  // Waiting for a run that has failed would fail every run after it. One that is complete is waited for all the same,
  // since only that orders the memory between two queues.
  if (last_run_() != nullptr && last_run_.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() >= CL_COMPLETE)
    events.push_back(last_run_);
  for (const cl::Event& event : events) flush_unless_on(queue, event);
  return events;
}

Event Operator::State::run(const Queue& queue, const std::vector<Buffer>& buffers, const std::vector<Event>& after) {
  const size_t inputs = plan().graph.inputs().size();
  return on_device([&] {
    const cl::CommandQueue& own_queue = checked(queue);
    std::vector<Binding> bindings(buffers.size());
    for (const ir::Storage& storage : plan().layout.storages) {
      if (storage.kind != Kind::input && storage.kind != Kind::output) continue;
      if (storage.image && !image_source_) fail("{}: call set_image before run", name_of(storage));
      const size_t index = storage.port + (storage.kind == Kind::output ? inputs : 0);
      if (!storage.image) bindings[index] = bind(storage, buffers[index]);
    }
    std::vector<cl::Event> earlier = wait_list(own_queue, after);
    cl::Event done;
    try {
      done = executable_.enqueue_on(own_queue, bindings, std::move(earlier));
    } catch (...) {
      // The kernels before the one that failed are queued, and the next run must not share the scratch memory with
      // them.
      own_queue.enqueueMarkerWithWaitList(nullptr, &last_run_);
      throw;
    }
    if (plan().memory.buffer_bytes[kArenaBuffer] > 0) last_run_ = done;
    return Handles::wrap(std::move(done));
  });
}

bool Operator::State::set_image(const Queue& queue, const Buffer& buffer) {
  const std::vector<ir::Storage>& storages = plan().layout.storages;
  const auto port =
      std::ranges::find_if(storages, [](const ir::Storage& storage) { return storage.image.has_value(); });
  if (port == storages.end()) fail("the operator was configured without an image");
  const ir::ImageShape& shape = port->image.value();
  return on_device([&] {
    const cl::CommandQueue& own_queue = checked(queue);
    const auto [memory, offset] = bind(*port, buffer);
    const DeviceInfo& info = device_.info();
    own_queue.finish();
    const std::optional<ImageView> view = info.has_image_from_buffer && shape.width % info.image_row_alignment == 0
                                              ? view_as_image(memory, offset, shape)
                                              : std::nullopt;
    executable_.set_image(static_cast<ir::StorageId>(port - storages.begin()),
                          view ? view->image : copy_to_image(own_queue, memory, offset, shape));
    own_queue.finish();
    image_source_ = view ? Handles::wrap(view->buffer) : buffer;
    return view.has_value();
  });
}

Operator::Operator(std::unique_ptr<State> state) : state_(std::move(state)) {}
Operator::Operator(Operator&& other) noexcept = default;
Operator& Operator::operator=(Operator&& other) noexcept = default;
Operator::~Operator() = default;

const Inspection& Operator::inspection() const {
  return state_->plan().inspection;
}

}  // namespace fusecl::operators
