// An OpenCL driver that misbehaves on request. This program defines OpenCL's functions itself, so the library's calls
// arrive here on their way to the loader.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace fusecl::shim {

struct Settings {
  /// The function to fail, once, after it has succeeded `calls_to_pass` times. It is cleared when that has happened.
  std::string failing{};
  int calls_to_pass = 0;
  /// Answers to `clGetDeviceInfo` in place of the device's own.
  std::map<uint32_t, uint64_t> numbers{};
  std::map<uint32_t, std::string> texts{};
  /// The largest work-group that a kernel takes, as when it needs many registers.
  std::optional<size_t> kernel_group_size{};
};

Settings& settings();
/// The functions that can fail and have been called.
std::set<std::string>& called();
/// The references to OpenCL objects that have been taken and not released.
int64_t references();

}  // namespace fusecl::shim
