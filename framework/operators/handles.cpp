#include "framework/operators/handles.h"

#include <fusecl/opencl.h>

#include <algorithm>

#include "framework/context.h"
#include "framework/device_info.h"
#include "utils/fail.h"

namespace fusecl {
namespace {

Buffer allocate(const cl::Context& context, const cl::Device& device, size_t bytes) {
  const cl_ulong largest = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>();
  if (bytes > largest)
    fail<UnsupportedError>("a buffer of {} MiB is past the device's limit of {} MiB", bytes >> 20, largest >> 20);
  return Handles::wrap(cl::Buffer(context, CL_MEM_READ_WRITE, std::max<size_t>(bytes, 1)));
}

/// The application's `handle`, with a reference of our own.
template <class Object>
Object retained(typename Object::cl_type handle, std::string_view name) {
  if (handle == nullptr) fail("the {} is null", name);
  return on_device([&] { return Object(handle, true); });
}

}  // namespace

Buffer Handles::wrap(cl::Buffer buffer) {
  Buffer result;
  result.size_ = buffer.getInfo<CL_MEM_SIZE>();
  result.handle_ = std::make_shared<cl::Buffer>(std::move(buffer));
  return result;
}

Event Handles::wrap(cl::Event event) {
  Event result;
  result.handle_ = std::make_shared<cl::Event>(std::move(event));
  return result;
}

Queue Handles::wrap(cl::CommandQueue queue) {
  Queue result;
  result.handle_ = std::make_shared<cl::CommandQueue>(std::move(queue));
  return result;
}

void expect_room(const Buffer& buffer, size_t bytes) {
  if (!buffer) fail("no buffer was given");
  if (buffer.size() < bytes) fail("it needs {} bytes, but the buffer has {} from its offset on", bytes, buffer.size());
}

cl_int progress_of(const cl::Event& event) {
  const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  if (status == CL_QUEUED) event.getInfo<CL_EVENT_COMMAND_QUEUE>().flush();
  return status;
}

Buffer::Buffer(const Device& device, size_t bytes)
    : Buffer(on_device([&] { return allocate(device.context().context(), device.context().device(), bytes); })) {}

Buffer Buffer::at(size_t bytes) const {
  if (bytes > size_) fail("the offset {} is past the end of a buffer of {} bytes", bytes, size_);
  Buffer result = *this;
  result.offset_ += bytes;
  result.size_ -= bytes;
  return result;
}

void Event::wait() const {
  if (handle_) on_device([&] { Handles::of(*this).wait(); });
}

bool Event::is_done() const {
  if (!handle_) return true;
  if (on_device([&] { return progress_of(Handles::of(*this)); }) > CL_COMPLETE) return false;
  wait();  // Throws if it failed.
  return true;
}

Queue::Queue(const Device& device)
    : Queue(on_device(
          [&] { return Handles::wrap(cl::CommandQueue(device.context().context(), device.context().device())); })) {}

Buffer Queue::upload(const Tensor& tensor) const {
  const cl::CommandQueue& queue = Handles::of(*this);
  Buffer buffer = on_device([&] {
    return allocate(queue.getInfo<CL_QUEUE_CONTEXT>(), queue.getInfo<CL_QUEUE_DEVICE>(), tensor.bytes().size());
  });
  write(buffer, tensor);
  return buffer;
}

void Queue::write(const Buffer& buffer, const Tensor& tensor) const {
  const std::span<const std::byte> bytes = tensor.bytes();
  with_context(to_string(tensor.type()), [&] { expect_room(buffer, bytes.size()); });
  finish();
  if (bytes.empty()) return;
  on_device([&] {
    Handles::of(*this).enqueueWriteBuffer(Handles::of(buffer), CL_TRUE, buffer.offset(), bytes.size(), bytes.data());
  });
}

Tensor Queue::read(const Buffer& buffer, const TensorType& type) const {
  with_context(to_string(type), [&] { expect_room(buffer, type.byte_size()); });
  finish();
  Tensor tensor(type);
  const std::span<std::byte> bytes = tensor.bytes();
  if (bytes.empty()) return tensor;
  on_device([&] {
    Handles::of(*this).enqueueReadBuffer(Handles::of(buffer), CL_TRUE, buffer.offset(), bytes.size(), bytes.data());
  });
  return tensor;
}

void Queue::finish() const {
  on_device([&] { Handles::of(*this).finish(); });
}

namespace opencl {

Device device(cl_context context, cl_device_id id) {
  return on_device([&] {
    const auto own_context = retained<cl::Context>(context, "cl_context");
    for (const cl::Device& member : own_context.getInfo<CL_CONTEXT_DEVICES>()) {
      if (member() != id) continue;
      if (const auto reason = shortcoming_of(member)) fail<DeviceError>("the device cannot be used: {}", *reason);
      return Device(std::make_shared<Device::Context>(member, own_context));
    }
    fail("the cl_device_id is not one of the context's");
  });
}

Queue queue(cl_command_queue queue) {
  return Handles::wrap(retained<cl::CommandQueue>(queue, "cl_command_queue"));
}

Buffer buffer(cl_mem memory, size_t offset) {
  return on_device([&] {
    const auto own = retained<cl::Buffer>(memory, "cl_mem");
    if (own.getInfo<CL_MEM_TYPE>() != CL_MEM_OBJECT_BUFFER) fail("the cl_mem is not a buffer");
    return Handles::wrap(own).at(offset);
  });
}

Event event(cl_event event) {
  return Handles::wrap(retained<cl::Event>(event, "cl_event"));
}

cl_context context_of(const Device& device) {
  return on_device([&] { return device.context().context()(); });
}

cl_device_id handle(const Device& device) {
  return device.context().device()();
}

cl_command_queue handle(const Queue& queue) {
  return Handles::of(queue)();
}

cl_mem handle(const Buffer& buffer) {
  return Handles::of(buffer)();
}

cl_event handle(const Event& event) {
  return Handles::of(event)();
}

}  // namespace opencl
}  // namespace fusecl
