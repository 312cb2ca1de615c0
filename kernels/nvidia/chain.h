// Many layers in one launch on NVIDIA's GPUs (see kernels/cl/nvidia_chain.cl).
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/program.h"

namespace fusecl::kernels::nvidia {

/// Each compute unit runs one group. With 256 work-items, each can have as many registers as any kernel needs.
inline constexpr int kChainGroupSize = 256;
/// What a launch adds to a run, in cycles. The host takes longer, but is often ahead of the device.
inline constexpr double kLaunchCycles = 4500;
/// The size of a ChainState with its padding, and where its members `timed_out` and `done` lie.
inline constexpr size_t kChainStateBytes = 256;
inline constexpr size_t kTimedOutOffset = 8;
inline constexpr size_t kDoneOffset = 128;

/// How many copies of `kernel` a chain's work-group runs side by side. 0 if it cannot run the kernel.
int teams_in_chain(const Target& target, const Kernel& kernel);
/// The neighbouring kernels that share a launch. One alone keeps its own entry point.
struct Chain {
  size_t length = 1;
  int dispatcher = 0;
};

/// The launches that run `kernels` soonest, in order.
std::vector<Chain> cut_into_chains(const Target& target, std::span<const Kernel* const> kernels);

/// The dispatchers for the calls that are marked for one. `bodies` has the number of each call's body.
std::string chain_source(const Target& target, const std::vector<Call>& calls, const std::vector<size_t>& bodies,
                         size_t buffer_count, const Address& state);

}  // namespace fusecl::kernels::nvidia
