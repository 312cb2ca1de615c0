// Device memory, command queues and events, for the operators. opencl.h makes them from an application's own.
#pragma once

#include <fusecl/device.h>
#include <fusecl/tensor.h>

#include <memory>

namespace fusecl {

/// A place in an OpenCL buffer. Copies share the buffer, and keep it alive.
class Buffer {
 public:
  /// No buffer: an absent operand.
  Buffer() = default;
  /// A new buffer, whose contents are undefined. Throws `UnsupportedError` if the device has none so large.
  Buffer(const Device& device, size_t bytes);

  explicit operator bool() const { return handle_ != nullptr; }  ///< False for no buffer.
  /// The bytes in front of this place, and those from it on.
  size_t offset() const { return offset_; }
  size_t size() const { return size_; }
  /// The place `bytes` further on. Throws `InvalidError` if that is past the end.
  Buffer at(size_t bytes) const;

 private:
  friend struct Handles;
  std::shared_ptr<void> handle_;
  size_t offset_ = 0;
  size_t size_ = 0;
};

/// The end of some queued work. Copies refer to the same event.
class Event {
 public:
  /// An event that has happened.
  Event() = default;

  /// Returns when the work is done. Throws `DeviceError` if it failed.
  void wait() const;
  /// Whether `wait` would return at once. Throws `DeviceError` if the work failed.
  bool is_done() const;

 private:
  friend struct Handles;
  std::shared_ptr<void> handle_;
};

/// An OpenCL command queue. Copies refer to the same queue.
class Queue {
 public:
  /// A new in-order queue.
  explicit Queue(const Device& device);

  /// A new buffer that holds the elements of `tensor`.
  Buffer upload(const Tensor& tensor) const;
  /// These two run behind all earlier work of the queue, and wait. They throw `InvalidError` if the buffer is too
  /// small.
  void write(const Buffer& buffer, const Tensor& tensor) const;
  Tensor read(const Buffer& buffer, const TensorType& type) const;
  /// Returns when all queued work is done.
  void finish() const;

 private:
  friend struct Handles;
  Queue() = default;
  std::shared_ptr<void> handle_;
};

}  // namespace fusecl
