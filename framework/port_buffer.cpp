#include "framework/port_buffer.h"

#include <algorithm>
#include <cstdlib>

#include "utils/math.h"

namespace fusecl {
namespace {

/// Drivers use host memory in place only if it is made of whole pages.
constexpr int64_t kPageBytes = 4096;

std::shared_ptr<std::byte> allocate_coherent(const cl::Context& context, size_t bytes) {
  void* memory = clSVMAlloc(context(), CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 0);
  if (memory == nullptr) throw cl::Error(CL_MEM_OBJECT_ALLOCATION_FAILURE, "clSVMAlloc");
  // NOLINTNEXTLINE(bugprone-exception-escape): the bindings' destructors throw only for a handle that is not valid.
  return {static_cast<std::byte*>(memory), [context](std::byte* start) { clSVMFree(context(), start); }};
}

std::shared_ptr<std::byte> allocate_pages(size_t bytes) {
  void* memory = std::aligned_alloc(kPageBytes, round_up(static_cast<int64_t>(bytes), kPageBytes));
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(memory), [](std::byte* start) { std::free(start); }};
}

/// OpenCL's way to pinned memory is to map a buffer that the driver allocated on the host.
std::shared_ptr<std::byte> allocate_pinned(const cl::Context& context, const cl::CommandQueue& queue, size_t bytes) {
  const cl::Buffer pinned(context, CL_MEM_ALLOC_HOST_PTR, bytes);
  void* memory = queue.enqueueMapBuffer(pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes);
  // NOLINTNEXTLINE(bugprone-exception-escape): as above.
  return {static_cast<std::byte*>(memory), [pinned, queue](std::byte* start) {
            clEnqueueUnmapMemObject(queue(), pinned(), start, 0, nullptr, nullptr);
            clFinish(queue());
          }};
}

}  // namespace

PortBuffer::PortBuffer(Device::Context& device, cl::CommandQueue queue, size_t bytes, Direction direction)
    : queue_(std::move(queue)),
      bytes_(std::max<size_t>(bytes, 1)),
      direction_(direction),
      kind_(device.has_coherent_memory()       ? Kind::coherent
            : device.info().shares_host_memory ? Kind::mapped
                                               : Kind::copied) {
  const cl::Context& context = device.context();
  if (kind_ == Kind::copied) {
    host_ = allocate_pinned(context, queue_, bytes_);
  } else {
    host_ = kind_ == Kind::coherent ? allocate_coherent(context, bytes_) : allocate_pages(bytes_);
  }
  std::fill_n(host_.get(), bytes_, std::byte{0});
  buffer_ =
      cl::Buffer(context, kind_ == Kind::copied ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR, bytes_, host_.get());
  if (kind_ == Kind::mapped) give_to_host(false);
}

PortBuffer::~PortBuffer() {
  if (is_mapped_) clEnqueueUnmapMemObject(queue_(), buffer_(), host_.get(), 0, nullptr, nullptr);
  clFinish(queue_());
}

void PortBuffer::give_to_device(bool with_contents) {
  if (is_mapped_) queue_.enqueueUnmapMemObject(buffer_, host_.get());
  is_mapped_ = false;
  if (kind_ == Kind::copied && direction_ == Direction::to_device && with_contents) {
    queue_.enqueueWriteBuffer(buffer_, CL_FALSE, 0, bytes_, host_.get());
  }
}

void PortBuffer::give_to_host(bool with_contents) {
  if (kind_ == Kind::mapped && !is_mapped_) {
    // The mapping of a buffer over host memory is that very memory.
    queue_.enqueueMapBuffer(buffer_, CL_FALSE,
                            direction_ == Direction::to_host ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE, 0, bytes_);
    is_mapped_ = true;
  }
  if (kind_ == Kind::copied && direction_ == Direction::to_host && with_contents)
    queue_.enqueueReadBuffer(buffer_, CL_FALSE, 0, bytes_, host_.get());
}

}  // namespace fusecl
