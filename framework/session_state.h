// What a `Session` owns. Validation and the tests also reach through it, to run a plan step by step.
#pragma once

#include <functional>

#include "framework/executable.h"
#include "framework/port_buffer.h"

namespace fusecl {

class Session::State {
 public:
  State(Plan plan, Device device);

  const Plan& plan() const { return executable_.plan(); }
  const Executable& executable() const { return executable_; }
  const cl::CommandQueue& queue() const { return queue_; }
  const Device& device() const { return device_; }

  /// False once a wait in a chain has expired.
  bool may_wait() const { return may_wait_; }

  /// The host's views.
  std::vector<Tensor> input_views;
  std::vector<Tensor> output_views;
  std::vector<Port> input_ports;
  std::vector<Port> output_ports;

  /// Checks `inputs` and copies them into the views.
  void set_inputs(const std::vector<Tensor>& inputs);
  /// Hands the inputs and outputs to the device, lets `work` queue what it will, hands them back, and waits.
  /// Without `with_contents`, the device keeps the inputs that it had, and the outputs.
  void with_device(bool with_contents, const std::function<void()>& work);
  /// A whole run inside `with_device`. If a wait in a chain has ever expired, the steps are launched apart instead.
  void run(bool with_contents);
  /// What `access` holds now, as a tensor of `type`. For use inside `with_device`.
  Tensor read(const ir::Access& access, const TensorType& type) const;
  /// Fills the arena and the outputs with NaN, so that reading what nothing wrote shows. For use inside `with_device`.
  void poison() const;

 private:
  Device device_;
  cl::CommandQueue queue_;
  PortBuffer inputs_;
  PortBuffer outputs_;
  Executable executable_;
  bool may_wait_ = true;
};

/// What `compile` wraps in a `Session`.
std::unique_ptr<Session::State> compile_state(Plan plan, const Device& device);
/// Plans again if the driver takes only smaller work-groups. `adjust` sees each plan before it is loaded.
std::unique_ptr<Session::State> compile_state(const Graph& graph, const Device& device, const CompileOptions& options,
                                              const std::function<void(Plan&)>& adjust = {});

}  // namespace fusecl
