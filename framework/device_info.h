// What a driver says about its device.
#pragma once

#include <fusecl/device.h>

#include <optional>

#include "framework/opencl.h"

namespace fusecl {

inline constexpr std::string_view kPoclPlatform = "Portable Computing Language";

/// Why fusecl cannot use `device`, if it cannot.
std::optional<std::string_view> shortcoming_of(const cl::Device& device);

DeviceInfo describe(const cl::Device& device);
/// Whether it has shared virtual memory that needs no mapping.
bool has_fine_grained_buffers(const cl::Device& device);
bool is_pocl_cpu(const DeviceInfo& info);

}  // namespace fusecl
