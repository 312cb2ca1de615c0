// A plan on a device: its built program, its weights and its arena.
#pragma once

#include <fusecl/error.h>

#include "framework/context.h"
#include "framework/plan.h"

namespace fusecl {

/// The start of one of a plan's buffers.
struct Binding {  // NOLINT(bugprone-exception-escape): the bindings throw only on releasing an invalid handle
  cl::Buffer buffer;
  size_t offset = 0;
};

/// A launch was refused because its kernel takes smaller work-groups than the device's largest. Only the built kernel
/// shows that: it depends on the registers that it needs.
struct GroupTooLarge : DeviceError {
  GroupTooLarge(const std::string& message, size_t limit) : DeviceError(message), largest(limit) {}
  size_t largest;
};

/// Throws `UnsupportedError`, saying what `plan` needs and what there is, if it does not fit `device`.
void check_fits(const Plan& plan, const DeviceInfo& device);

class Executable {
 public:
  /// Builds the program, and packs the weights through `queue`. `ports` binds the buffers from `kInputBuffer` on.
  /// The layout of `plan()` holds no tensors afterwards.
  Executable(Plan plan, Device::Context& device, const cl::CommandQueue& queue, const std::vector<Binding>& ports);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable() { built_.note_first_launches(); }

  const Plan& plan() const { return plan_; }
  const Binding& binding(size_t buffer) const { return bindings_[buffer]; }

  /// Queues a whole run.
  void enqueue(const cl::CommandQueue& queue) const;
  /// Queues a whole run on other ports, behind the events `after`, on a queue of any order. Returns its last event.
  cl::Event enqueue_on(const cl::CommandQueue& queue, const std::vector<Binding>& ports, std::vector<cl::Event> after);
  /// Gives `enqueue_on` the image through which it reads the input `storage`.
  void set_image(ir::StorageId storage, cl::Image2D image) { images_[storage] = std::move(image); }
  /// From now on, `enqueue` makes a launch for each step, so that no work-group waits for another.
  void launch_steps_apart();
  /// Queues one step, with the same code and addresses as in a whole run.
  void enqueue_step(const cl::CommandQueue& queue, size_t step, cl::Event* event = nullptr) const;

 private:
  /// A launch with its arguments set.
  struct Command {
    cl::Kernel kernel;
    size_t groups;
    size_t group_size;

    void enqueue(const cl::CommandQueue& queue, cl::Event* event = nullptr,
                 const std::vector<cl::Event>* after = nullptr) const;
  };

  Command prepare(const Launch& launch, const std::vector<Binding>& bindings) const;
  void set_arguments(cl::Kernel& kernel, const Launch& launch, const std::vector<Binding>& bindings) const;
  void load_constants(const cl::CommandQueue& queue);

  Plan plan_;
  BuiltProgram built_;
  std::vector<Binding> bindings_;
  std::map<ir::StorageId, cl::Image2D> images_;
  std::vector<Command> commands_;
};

}  // namespace fusecl
