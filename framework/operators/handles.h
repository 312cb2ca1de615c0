// The OpenCL objects behind the public handles.
#pragma once

#include <fusecl/queue.h>

#include "framework/opencl.h"

namespace fusecl {

struct Handles {
  static Buffer wrap(cl::Buffer buffer);
  static Event wrap(cl::Event event);
  static Queue wrap(cl::CommandQueue queue);

  /// Null objects stand for an absent buffer and for an event that has happened.
  static const cl::Buffer& of(const Buffer& buffer) { return object<cl::Buffer>(buffer.handle_); }
  static const cl::Event& of(const Event& event) { return object<cl::Event>(event.handle_); }
  static const cl::CommandQueue& of(const Queue& queue) { return object<cl::CommandQueue>(queue.handle_); }

 private:
  template <class Object>
  static const Object& object(const std::shared_ptr<void>& handle) {
    static const Object kNull;
    return handle ? *static_cast<const Object*>(handle.get()) : kNull;
  }
};

/// Throws `InvalidError` unless `buffer` is present and has `bytes` from its place on.
void expect_room(const Buffer& buffer, size_t bytes);

/// The execution status of `event`. If its command is only queued, the queue is flushed: OpenCL does not promise that
/// it ever starts otherwise.
cl_int progress_of(const cl::Event& event);

}  // namespace fusecl
