#include "framework/session_state.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/nvidia/chain.h"
#include "utils/fail.h"
#include "utils/memory.h"

namespace fusecl {

Session::State::State(Plan plan, Device device)
    : device_(std::move(device)),
      queue_(device_.context().context(), device_.context().device()),
      inputs_(device_.context(), queue_, plan.memory.buffer_bytes[kInputBuffer], PortBuffer::Direction::to_device),
      outputs_(device_.context(), queue_, plan.memory.buffer_bytes[kOutputBuffer], PortBuffer::Direction::to_host),
      executable_(std::move(plan), device_.context(), queue_, {{inputs_.buffer()}, {outputs_.buffer()}}) {
  const ir::Graph& graph = this->plan().graph;
  const std::vector<ir::Storage>& storages = this->plan().layout.storages;
  // The layout adds these storages in the order of their ports.
  for (ir::StorageId id = 0; id < std::ssize(storages); ++id) {
    const auto view = [&](const PortBuffer& buffer, const TensorType& type) {
      return Tensor::wrap(type, buffer.host().get() + this->plan().address_of(id).offset, buffer.host());
    };
    if (storages[id].kind == ir::Storage::Kind::input) {
      const ir::Node& node = graph[graph.inputs()[storages[id].port]];
      input_ports.push_back({node.name, node.type});
      input_views.push_back(view(inputs_, node.type));
    } else if (storages[id].kind == ir::Storage::Kind::output) {
      const ir::Output& output = graph.outputs()[storages[id].port];
      output_ports.push_back({output.name, graph[output.node].type});
      output_views.push_back(view(outputs_, graph[output.node].type));
    }
  }
}

void Session::State::set_inputs(const std::vector<Tensor>& inputs) {
  if (inputs.size() != input_ports.size())
    fail("the graph takes {} inputs, but got {}", input_ports.size(), inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const auto& [name, type] = input_ports[index];
    if (inputs[index].data_type() != type.data_type || inputs[index].shape() != type.shape) {
      fail("the input '{}' must be {}, but is {}", name, to_string(type), to_string(inputs[index].type()));
    }
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const std::span<std::byte> target = input_views[index].bytes();
    if (inputs[index].bytes().data() != target.data()) copy_bytes(inputs[index].bytes(), target.data());
  }
}

void Session::State::with_device(bool with_contents, const std::function<void()>& work) {
  const auto hand_back = [&](bool contents) {
    inputs_.give_to_host(contents);
    outputs_.give_to_host(contents);
    queue_.finish();
  };
  on_device([&] {
    try {
      inputs_.give_to_device(with_contents);
      outputs_.give_to_device(with_contents);
      work();
      hand_back(with_contents);
    } catch (...) {
      // The caller may fill the views again, so nothing must still be running on them.
      hand_back(false);
      throw;
    }
  });
}

void Session::State::run(bool with_contents) {
  const auto enqueue = [this] { executable_.enqueue(queue_); };
  with_device(with_contents, enqueue);
  const std::optional<kernels::Address>& chain = plan().chain_state;
  if (!chain || !may_wait_ || outputs_.host().get()[chain->offset + kernels::nvidia::kTimedOutOffset] == std::byte{0})
    return;
  may_wait_ = false;
  on_device([this] { executable_.launch_steps_apart(); });
  with_device(with_contents, enqueue);
}

Tensor Session::State::read(const ir::Access& access, const TensorType& type) const {
  const ir::Storage& storage = plan().layout.storages[access.storage];
  const kernels::Address address = plan().address_of(access.storage);
  Tensor stored({storage.data_type, {storage.size}});
  queue_.enqueueReadBuffer(executable_.binding(address.buffer).buffer, CL_TRUE, address.offset, storage.byte_size(),
                           stored.bytes().data());
  Tensor selected = stored;
  if (!access.view.is_dense() || type.size() != storage.size) {
    selected = Tensor({storage.data_type, type.shape});
    const size_t element = size_of(storage.data_type);
    for (int64_t index = 0; index < selected.size(); ++index) {
      std::copy_n(&stored.bytes()[access.view.offset_of(index) * element], element, &selected.bytes()[index * element]);
    }
  }
  return selected.converted(type.data_type).reshaped(type.shape).with_quantization(type.quantization);
}

void Session::State::poison() const {
  for (const size_t buffer : {kArenaBuffer, kOutputBuffer}) {
    const std::optional<kernels::Address>& chain = plan().chain_state;
    const size_t bytes = chain && chain->buffer == buffer ? chain->offset : plan().memory.buffer_bytes[buffer];
    if (bytes > 0) queue_.enqueueFillBuffer(executable_.binding(buffer).buffer, cl_uint{0xffffffff}, 0, bytes);
  }
}

std::unique_ptr<Session::State> compile_state(Plan plan, const Device& device) {
  check_fits(plan, device.info());
  auto state = on_device([&] { return std::make_unique<Session::State>(std::move(plan), device); });
  // Drivers put off allocating, and the last part of compiling, until the first launch.
  state->run(true);
  return state;
}

std::unique_ptr<Session::State> compile_state(const Graph& graph, const Device& device, const CompileOptions& options,
                                              const std::function<void(Plan&)>& adjust) {
  for (kernels::Target target = make_target(device, options);;) {
    try {
      Plan plan = make_plan(*graph.ir(), target, options.fusion);
      if (adjust) adjust(plan);
      return compile_state(std::move(plan), device);
    } catch (const GroupTooLarge& error) {
      if (std::cmp_greater_equal(error.largest, target.device.max_group_size)) throw;
      target.device.max_group_size = static_cast<int>(std::bit_floor(error.largest));
      target.tuned_gemm = {};  // Its choices were checked against the old limit.
    }
  }
}

}  // namespace fusecl
