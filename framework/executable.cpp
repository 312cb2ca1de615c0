#include "framework/executable.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "framework/image.h"
#include "utils/fail.h"
#include "utils/file.h"
#include "utils/memory.h"

namespace fusecl {
namespace {

cl::Buffer allocate(const cl::CommandQueue& queue, const DeviceInfo& device, size_t bytes) {
  cl::Buffer buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, std::max<size_t>(bytes, 1));
  if (device.is_gpu || !device.shares_host_memory || bytes == 0) return buffer;
  void* memory = queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes);
  prefer_huge_pages(memory, bytes);
  queue.enqueueUnmapMemObject(buffer, memory);
  queue.finish();
  return buffer;
}

/// Gives the host's copy of the weights back to the system as the device's copy grows.
class Uploader {
 public:
  explicit Uploader(const cl::CommandQueue& queue) : queue_(queue) {}

  void upload(const Tensor& tensor, const cl::Buffer& buffer, size_t offset) {
    const std::span<const std::byte> bytes = tensor.bytes();
    for (size_t done = 0; done < bytes.size(); done += kPortionBytes) {
      const size_t count = std::min(kPortionBytes, bytes.size() - done);
      // Blocking, because an error further on would free the tensor under a queued write.
      queue_.enqueueWriteBuffer(buffer, CL_TRUE, offset + done, count, &bytes[done]);
      release_pages(tensor.owner());
      if ((uploaded_ + count) / kPortionBytes > uploaded_ / kPortionBytes) release_freed_memory();
      uploaded_ += count;
    }
  }

 private:
  static constexpr size_t kPortionBytes = 8 << 20;

  const cl::CommandQueue& queue_;
  size_t uploaded_ = 0;
};

}  // namespace

void check_fits(const Plan& plan, const DeviceInfo& device) {
  const std::vector<size_t>& sizes = plan.memory.buffer_bytes;
  const size_t largest = std::max(std::ranges::max(sizes), plan.memory.staging_bytes);
  const size_t total = std::reduce(sizes.begin(), sizes.end(), plan.memory.staging_bytes + plan.image_bytes());
  if (std::cmp_greater(largest, device.max_allocation_bytes) || std::cmp_greater(total, device.global_memory_bytes)) {
    fail<UnsupportedError>(
        "the model needs {} MiB of device memory, {} MiB of it in one piece; {} has {} MiB, in pieces of up to {} MiB",
        total >> 20, largest >> 20, device.name, device.global_memory_bytes >> 20, device.max_allocation_bytes >> 20);
  }
}

Executable::Executable(Plan plan, Device::Context& device, const cl::CommandQueue& queue,
                       const std::vector<Binding>& ports)
    : plan_(std::move(plan)) {
  bindings_ = {{allocate(queue, plan_.target.device, plan_.memory.buffer_bytes[kArenaBuffer])},
               {allocate(queue, plan_.target.device, plan_.memory.buffer_bytes[kConstantBuffer])}};
  bindings_.insert(bindings_.end(), ports.begin(), ports.end());
  if (plan_.steps.empty()) return;
  built_ = device.build(plan_.program.source);
  // The CPU's one entry point, with nothing to do: its code is then complete, even if the process is killed later.
  if (plan_.target.is_cpu()) prepare(Launch{}, bindings_).enqueue(queue);
  load_constants(queue);
  built_.note_first_launches();
  for (const Launch& launch : plan_.launches) commands_.push_back(prepare(launch, bindings_));
}

void Executable::enqueue(const cl::CommandQueue& queue) const {
  for (const Command& command : commands_) command.enqueue(queue);
}

cl::Event Executable::enqueue_on(const cl::CommandQueue& queue, const std::vector<Binding>& ports,
                                 std::vector<cl::Event> after) {
  std::vector<Binding> bindings{bindings_[kArenaBuffer], bindings_[kConstantBuffer]};
  bindings.insert(bindings.end(), ports.begin(), ports.end());
  cl::Event done;
  if (commands_.empty()) queue.enqueueMarkerWithWaitList(&after, &done);
  for (size_t index = 0; index < commands_.size(); ++index) {
    set_arguments(commands_[index].kernel, plan_.launches[index], bindings);
    commands_[index].enqueue(queue, &done, &after);
    after = {done};
  }
  return done;
}

void Executable::launch_steps_apart() {
  commands_.clear();
  for (size_t step = plan_.first_run_step; step < plan_.steps.size(); ++step)
    commands_.push_back(prepare(plan_.launch_of(step), bindings_));
}

void Executable::enqueue_step(const cl::CommandQueue& queue, size_t step, cl::Event* event) const {
  prepare(plan_.launch_of(step), bindings_).enqueue(queue, event);
}

void Executable::Command::enqueue(const cl::CommandQueue& queue, cl::Event* event,
                                  const std::vector<cl::Event>* after) const {
  try {
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, {groups * group_size}, {group_size}, after, event);
  } catch (const cl::Error&) {
    // Asked only now, because NVIDIA's driver answers less than it takes.
    const size_t largest = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(queue.getInfo<CL_QUEUE_DEVICE>());
    if (largest >= group_size || largest == 0) throw;
    throw GroupTooLarge(
        fmt::format("the device takes a kernel in groups of {} work-items, not {}", largest, group_size), largest);
  }
}

Executable::Command Executable::prepare(const Launch& launch, const std::vector<Binding>& bindings) const {
  cl::Kernel kernel(built_.program, plan_.program.entries[launch.first].c_str());
  set_arguments(kernel, launch, bindings);
  return {kernel, static_cast<size_t>(launch.groups), static_cast<size_t>(launch.group_size)};
}

void Executable::set_arguments(cl::Kernel& kernel, const Launch& launch, const std::vector<Binding>& bindings) const {
  const kernels::Kernel& first = plan_.steps[launch.first].kernel;
  cl_uint argument = 0;
  const auto pass = [&](const kernels::Address& address) {
    kernel.setArg(argument++, bindings[address.buffer].buffer);
    kernel.setArg(argument++, cl_ulong{bindings[address.buffer].offset + address.offset});
  };
  if (plan_.steps[launch.first].is_dispatched) {
    for (size_t buffer = 0; buffer < bindings.size(); ++buffer) pass({buffer, 0});
    kernel.setArg(argument++, static_cast<cl_int>(launch.calls().first));
    kernel.setArg(argument++, static_cast<cl_int>(launch.calls().second));
  } else {
    for (const kernels::Operand& operand : first.operands) pass(plan_.address_of(operand));
    if (images_.contains(first.image)) kernel.setArg(argument++, images_.at(first.image));
  }
}

void Executable::load_constants(const cl::CommandQueue& queue) {
  std::vector<Binding> bindings = bindings_;
  bindings[kArenaBuffer] = {allocate(queue, plan_.target.device, plan_.memory.staging_bytes)};
  std::vector<int> readers(plan_.layout.storages.size());
  for (const kernels::Step& step : std::span(plan_.steps).first(plan_.first_run_step)) {
    for (const kernels::Operand& operand : step.kernel.operands) ++readers[operand.storage];
  }
  Uploader uploader(queue);
  const auto upload = [&](ir::StorageId id, size_t buffer) {
    ir::Storage& storage = plan_.layout.storages[id];
    const std::optional<kernels::Address>& address = plan_.memory.addresses[id];
    if (storage.kind != ir::Storage::Kind::constant || !address || address->buffer != buffer) return;
    const bool is_last = buffer == kConstantBuffer || --readers[id] == 0;
    uploader.upload(is_last ? std::exchange(storage.tensor, {}) : storage.tensor, bindings[buffer].buffer,
                    address->offset);
  };
  for (ir::StorageId id = 0; id < std::ssize(plan_.layout.storages); ++id) upload(id, kConstantBuffer);
  // One weight at a time passes through the staging buffer, so the device never holds two copies of them all.
  for (size_t step = 0; step < plan_.first_run_step; ++step) {
    for (const kernels::Operand& operand : plan_.steps[step].kernel.operands) upload(operand.storage, kArenaBuffer);
    prepare(plan_.launch_of(step), bindings).enqueue(queue);
    for (const kernels::Operand& operand : plan_.steps[step].kernel.operands) {
      const std::optional<ir::ImageShape>& shape = plan_.layout.storages[operand.storage].image;
      if (!shape) continue;
      images_[operand.storage] =
          copy_to_image(queue, bindings[kArenaBuffer].buffer, plan_.address_of(operand.storage).offset, *shape);
    }
  }
  queue.finish();
}

}  // namespace fusecl
