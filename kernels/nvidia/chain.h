// Many layers in one launch on NVIDIA's GPUs (see kernels/cl/nvidia_chain.cl).
#pragma once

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
/// How many of `kernels` each launch should run, in order. More than one make a chain.
std::vector<size_t> cut_into_launches(const Target& target, const std::vector<const Kernel*>& kernels);

/// The dispatcher for the calls that are marked for it. `bodies` has the number of each call's body.
std::string chain_source(const Target& target, const std::vector<Call>& calls, const std::vector<size_t>& bodies,
                         size_t buffer_count, const Address& state);

}  // namespace fusecl::kernels::nvidia
