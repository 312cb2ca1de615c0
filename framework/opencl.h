// The OpenCL C++ bindings, and the way their failures reach users.
#pragma once

// Everything runs on OpenCL 1.2. Shared virtual memory, from 2.0, is used only where a device offers it.
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

namespace fusecl {

/// Throws the `DeviceError` for a failed OpenCL call.
[[noreturn]] void fail_on_device(const cl::Error& error);

/// Calls `function`, and turns the bindings' exceptions into `DeviceError`.
template <class Function>
decltype(auto) on_device(const Function& function) {
  try {
    return function();
  } catch (const cl::Error& error) {
    fail_on_device(error);
  }
}

}  // namespace fusecl
