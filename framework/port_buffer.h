// A device buffer with a window for the host, for a session's inputs or outputs.
#pragma once

#include <memory>

#include "framework/context.h"

namespace fusecl {

/// The host and the device take turns. What a change of turn costs depends on the device: nothing where memory is
/// coherent, a mapping where it is only shared, and elsewhere one copy through pinned memory.
class PortBuffer {
 public:
  enum class Direction : uint8_t { to_device, to_host };

  /// Starts out as the host's, filled with zeros.
  PortBuffer(Device::Context& device, cl::CommandQueue queue, size_t bytes, Direction direction);
  PortBuffer(const PortBuffer&) = delete;
  PortBuffer& operator=(const PortBuffer&) = delete;
  /// Waits for the queue, which may still use the memory.
  ~PortBuffer();

  const cl::Buffer& buffer() const { return buffer_; }
  /// The host's window, which stays in place. The pointer keeps it alive.
  const std::shared_ptr<std::byte>& host() const { return host_; }

  /// These queue what is needed; the change is complete when the queue is. Without `with_contents` nothing is copied.
  void give_to_device(bool with_contents);
  void give_to_host(bool with_contents);

 private:
  enum class Kind : uint8_t { coherent, mapped, copied };

  cl::CommandQueue queue_;
  size_t bytes_;
  Direction direction_;
  Kind kind_;
  std::shared_ptr<std::byte> host_;
  cl::Buffer buffer_;
  bool is_mapped_ = false;
};

}  // namespace fusecl
