#include "framework/operators/handles.h"
#include "framework/operators/operator_state.h"
#include "utils/fail.h"

namespace fusecl::operators {
namespace {

/// The bytes that a port takes of a buffer, or of the buffer that this is a sub-buffer of.
struct Extent {
  cl_mem memory = nullptr;
  size_t begin = 0;
  size_t end = 0;
  const Port* port = nullptr;

  bool overlaps(const Extent& other) const {
    return memory == other.memory && std::max(begin, other.begin) < std::min(end, other.end);
  }
};

Extent extent_of(const Buffer& buffer, const Port& port) {
  with_context(port.name, [&] { expect_room(buffer, port.type.byte_size()); });
  const cl::Buffer& memory = Handles::of(buffer);
  cl_mem parent = nullptr;
  memory.getInfo(CL_MEM_ASSOCIATED_MEMOBJECT, &parent);
  const size_t begin = memory.getInfo<CL_MEM_OFFSET>() + buffer.offset();
  return {parent != nullptr ? parent : memory(), begin, begin + port.type.byte_size(), &port};
}

Plan plan_network(const Device& device, const Graph& graph, const CompileOptions& options) {
  return plan_operator(graph, make_target(device, options), options.fusion, {});
}

}  // namespace

Network::Network(std::unique_ptr<State> state, const Graph& graph)
    : Operator(std::move(state)), inputs_(graph.inputs()), outputs_(graph.outputs()) {}

Status Network::validate(const Device& device, const Graph& graph, const CompileOptions& options) {
  return status_of([&] { plan_network(device, graph, options); });
}

Network Network::configure(const Device& device, const Graph& graph, const CompileOptions& options) {
  return {std::make_unique<State>(plan_network(device, graph, options), device), graph};
}

Event Network::run(const Queue& queue, const std::vector<Buffer>& inputs, const std::vector<Buffer>& outputs,
                   const std::vector<Event>& after) {
  if (inputs.size() != inputs_.size() || outputs.size() != outputs_.size()) {
    fail("the graph has {} inputs and {} outputs, but got {} and {}", inputs_.size(), outputs_.size(), inputs.size(),
         outputs.size());
  }
  return on_device([&] {
    std::vector<Extent> extents;
    for (size_t index = 0; index < inputs.size(); ++index) extents.push_back(extent_of(inputs[index], inputs_[index]));
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Extent written = extent_of(outputs[index], outputs_[index]);
      for (const Extent& other : extents) {
        if (written.overlaps(other)) fail("{}: its buffer overlaps that of {}", written.port->name, other.port->name);
      }
      extents.push_back(written);
    }
    std::vector<Buffer> buffers = inputs;
    buffers.insert(buffers.end(), outputs.begin(), outputs.end());
    Event done = state().run(queue, buffers, after);
    Handles::of(queue).flush();
    return done;
  });
}

}  // namespace fusecl::operators
