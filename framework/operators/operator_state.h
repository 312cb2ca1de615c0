// What every operator is: a plan whose ports are the caller's buffers.
#pragma once

#include <fusecl/operator.h>

#include <functional>

#include "framework/executable.h"

namespace fusecl::operators {

/// A small graph under construction, with the layouts of its ports.
class OperatorGraph {
 public:
  /// The value has the shape of the layout's view. Floats are f32, whatever the buffer holds, so that only the stored
  /// result is rounded.
  Value input(std::string name, const ir::PortLayout& layout);
  void output(std::string name, const Value& value, const ir::PortLayout& layout);

  Plan plan(const kernels::Target& target) const;
  /// The outputs by the host's reference, from dense `inputs` that broadcast to their values.
  std::vector<Tensor> reference(const std::vector<Tensor>& inputs) const;

 private:
  Graph graph_;
  SeparatePorts ports_;
};

/// `make_plan` with a buffer for each port. Throws `UnsupportedError` if that does not fit the device.
Plan plan_operator(const Graph& graph, const kernels::Target& target, bool fusion, const SeparatePorts& ports);

/// What `planning` throws, if anything.
Status status_of(const std::function<void()>& planning);

class Operator::State {
 public:
  State(Plan plan, Device device);

  const Plan& plan() const { return executable_.plan(); }

  /// `buffers` are the inputs, then the outputs.
  Event run(const Queue& queue, const std::vector<Buffer>& buffers, const std::vector<Event>& after);
  /// Makes the image of the input that has one. Returns whether it is a view of `buffer`.
  bool set_image(const Queue& queue, const Buffer& buffer);
  bool has_input(std::string_view name) const;

 private:
  const std::string& name_of(const ir::Storage& port) const;
  Binding bind(const ir::Storage& port, const Buffer& buffer) const;
  const cl::CommandQueue& checked(const Queue& queue) const;
  std::vector<cl::Event> wait_list(const cl::CommandQueue& queue, const std::vector<Event>& after) const;

  Device device_;
  cl::Context context_;
  Executable executable_;
  /// The buffer that the image was made from, which a view needs alive.
  Buffer image_source_;
  /// The last run, which the next must follow if there is scratch memory.
  cl::Event last_run_;
};

}  // namespace fusecl::operators
