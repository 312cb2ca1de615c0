// For applications that use OpenCL themselves: fusecl's handles from theirs, and back.
#pragma once

#include <CL/cl.h>
#include <fusecl/queue.h>

namespace fusecl::opencl {

// Each of these takes a reference of its own, so the application may release its handle at any time. A null handle
// throws `InvalidError`.

/// `id` within the application's `context`, which must contain it. Keep the result: it holds the built programs.
/// Throws `DeviceError` for a device that `Device::all` would leave out.
Device device(cl_context context, cl_device_id id);
/// The queue may be in order or out of order.
Queue queue(cl_command_queue queue);
/// The place `offset` bytes into `memory`, which is a buffer or a sub-buffer.
Buffer buffer(cl_mem memory, size_t offset = 0);
Event event(cl_event event);

// These are valid while their argument lives, and are not for the caller to release.

cl_context context_of(const Device& device);
cl_device_id handle(const Device& device);
cl_command_queue handle(const Queue& queue);
cl_mem handle(const Buffer& buffer);
cl_event handle(const Event& event);

}  // namespace fusecl::opencl
