// Putting kernel bodies into one OpenCL program, behind `__kernel` entry points.
#pragma once

#include <string>
#include <vector>

#include "kernels/kernel.h"

namespace fusecl::kernels {

/// A place in one of a plan's buffers.
struct Address {
  size_t buffer = 0;
  size_t offset = 0;
};

/// A kernel with the addresses of its operands.
struct Call {
  const Kernel* kernel = nullptr;
  std::vector<Address> addresses;
};

struct Program {
  std::string source;
  /// For each call, the entry point that takes a buffer and a byte offset for each of its operands, and runs one
  /// tile in each work-group. Empty if the program has the dispatcher instead.
  std::vector<std::string> entries;
};

/// The one entry point of a CPU program. It takes a buffer and a byte offset for each of the plan's buffers, then the
/// calls [first, end) to run. Work-groups share out each call's tiles, so several calls need a single work-group.
/// CPU drivers compile and load each entry point on its own, and one for all halves the time to start.
inline constexpr const char* kDispatcher = "dispatch";

/// Calls with the same body share it.
Program assemble_program(const Target& target, const std::vector<Call>& calls, size_t buffer_count);

}  // namespace fusecl::kernels
