// The OpenCL state behind a `Device`.
#pragma once

#include <fusecl/device.h>

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "framework/opencl.h"
#include "framework/pocl/cache_entry.h"

namespace fusecl {

/// PoCL itself gives no reason when its cache is the cause.
inline constexpr std::string_view kPoclCacheAdvice = "PoCL needs a cache that it can write to: set POCL_CACHE_DIR";

struct BuiltProgram {  // NOLINT(bugprone-exception-escape): the bindings throw only on releasing an invalid handle
  cl::Program program;
  /// Only on PoCL.
  std::shared_ptr<pocl::CacheEntry> cache_entry;

  /// To be called once kernels have run for the first time, which is when a driver finishes compiling them.
  void note_first_launches() const {
    if (cache_entry) cache_entry->record();
  }
};

class Device::Context {
 public:
  /// Without a `context`, it makes its own.
  explicit Context(cl::Device device, cl::Context context = {});

  const DeviceInfo& info() const { return info_; }
  const cl::Device& device() const { return device_; }
  /// Whether the host and kernels can use the same memory without mapping it in turns.
  bool has_coherent_memory() const { return has_coherent_memory_; }

  /// `info()` as `trial` completes it, which runs only once.
  const DeviceInfo& tried_info(const std::function<DeviceInfo()>& trial);

  /// Created on first use, so that listing devices stays cheap.
  const cl::Context& context();
  /// The built program for `source`. The last few are kept; across processes, the driver's own cache serves.
  BuiltProgram build(const std::string& source);

 private:
  cl::Device device_;
  DeviceInfo info_;
  bool has_coherent_memory_ = false;

  std::mutex trial_mutex_;
  std::optional<DeviceInfo> tried_info_;

  std::mutex mutex_;
  cl::Context context_;
  /// The most recently used first.
  std::list<std::pair<std::string, BuiltProgram>> programs_;
};

}  // namespace fusecl
