#include "kernels/nvidia/chain.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "kernels/nvidia/instructions.h"
#include "kernels/nvidia/ptx.h"
#include "utils/math.h"

namespace fusecl::kernels::nvidia {
namespace {

/// The distance between two teams' scratch, in units of 16 bytes.
int64_t team_scratch(const Kernel& kernel) {
  constexpr int64_t kAlignment = 128;
  return round_up(static_cast<int64_t>(kernel.scratch_bytes), kAlignment) / 16;
}

/// A launch of its own keeps more work-items in flight, so each further turn of the teams loses part of its time.
double cycles_lost_in_chain(const Target& target, const Kernel& kernel) {
  constexpr double kLostInTurn = 550;
  constexpr double kFlopsInLostCycle = 200;
  const int teams = teams_in_chain(target, kernel);
  if (teams == 0) return HUGE_VAL;
  if (kernel.placement) return kernel.placement->cycles_lost_in_chain;
  const int64_t turns = ceil_div(kernel.tiles, int64_t{teams} * target.device.compute_units);
  const double flops_in_turn = kernel.flops / static_cast<double>(kernel.tiles) * teams;
  return static_cast<double>(turns - 1) * (kLostInTurn + flops_in_turn / kFlopsInLostCycle);
}

/// The case for the calls `indices`, which share the body number `body`. That stands there only once, and is inlined,
/// since no `wgmma` overlaps another inside a function of its own.
std::string shared_case(const Target& target, const std::vector<Call>& calls, const std::vector<size_t>& indices,
                        size_t body) {
  const Kernel& kernel = *calls[indices[0]].kernel;
  std::string labels;
  std::string choices;
  for (const size_t index : indices) {
    labels += fmt::format("case {}: ", index);
    choices += fmt::format("      case {}:", index);
    for (size_t operand = 0; operand < kernel.operands.size(); ++operand)
      choices += fmt::format(" address[{}] = {};", operand, to_source(calls[index].addresses[operand]));
    choices += " break; \\\n";
  }
  return fmt::format(
      "  {}{{ \\\n    __global char* address[{}]; \\\n    switch (call) {{ \\\n{}    }} \\\n    {} {}; \\\n"
      "    FOR_EACH_TILE({}, {}, {}) {{ run_tile_{}(operands, {}, scratch + team * {});{} }} \\\n    break; \\\n  }} "
      "\\\n",
      labels, kernel.operands.size(), choices, declare_operands(kernel, body, "address[{0}]"),
      kernel.awaits_operands ? "operands.gate = &gate" : "pass_gate(&gate)", kernel.tiles,
      teams_in_chain(target, kernel), kernel.group_size, body, tile_in_place(calls[indices[0]], "tile"),
      team_scratch(kernel), kernel.scratch_bytes > 0 ? fmt::format(" TEAM_BARRIER({});", kernel.group_size) : "");
}

/// How many of `kernels` each launch should run.
std::vector<size_t> lengths_of_launches(const Target& target, std::span<const Kernel* const> kernels) {
  constexpr double kChainStartCycles = 2500;
  // The cheapest way to run the first `end` kernels, and where its last launch starts.
  std::vector<double> cycles(kernels.size() + 1);
  std::vector<size_t> starts(kernels.size() + 1);
  // The cheapest way that ends in a chain.
  double chain_cycles = HUGE_VAL;
  size_t chain_start = 0;
  for (size_t index = 0; index < kernels.size(); ++index) {
    const double alone = cycles[index] + kLaunchCycles;
    if (alone + kChainStartCycles < chain_cycles) {
      chain_cycles = alone + kChainStartCycles;
      chain_start = index;
    }
    chain_cycles += cycles_lost_in_chain(target, *kernels[index]);
    cycles[index + 1] = std::min(alone, chain_cycles);
    starts[index + 1] = chain_cycles < alone ? chain_start : index;
  }
  std::vector<size_t> lengths;
  for (size_t end = kernels.size(); end > 0; end = starts[end]) lengths.push_back(end - starts[end]);
  return {lengths.rbegin(), lengths.rend()};
}

/// The indices of calls, by the number of their body.
using CallsByBody = std::map<size_t, std::vector<size_t>>;

std::string dispatcher_source(const Target& target, const std::vector<Call>& calls, const CallsByBody& its_calls,
                              int dispatcher) {
  std::string cases = "\\\n";
  int64_t scratch = 1;
  for (const auto& [body, indices] : its_calls) {
    const Kernel& kernel = *calls[indices[0]].kernel;
    cases += shared_case(target, calls, indices, body);
    scratch = std::max(scratch, teams_in_chain(target, kernel) * team_scratch(kernel));
  }
  const std::string name = dispatcher_name(dispatcher);
  return instantiate(macro("DISPATCHER", name) + macro("CASES", cases) +
                         macro("CHAIN_SCRATCH", scratch).append(cl_file("nvidia_chain.cl")),
                     "_of_" + name);
}

}  // namespace

int teams_in_chain(const Target& target, const Kernel& kernel) {
  constexpr int64_t kOwnBytes = 128;  // The chain's own local memory.
  if (kernel.scratch_bytes == 0) return kChainGroupSize / kernel.group_size;
  if (kernel.group_size % kWarp != 0) return 0;
  const int64_t memory = std::max(target.device.local_memory_bytes, target.device.matrix_memory_bytes) - kOwnBytes;
  const int64_t wanted = ceil_div(kernel.tiles, target.device.compute_units);
  return static_cast<int>(
      std::min({int64_t{kChainGroupSize / kernel.group_size}, wanted, memory / (16 * team_scratch(kernel))}));
}

std::vector<Chain> cut_into_chains(const Target& target, std::span<const Kernel* const> kernels) {
  // The time to compile a dispatcher grows faster than its bodies do.
  constexpr size_t kMostBodies = 48;
  std::vector<Chain> chains;
  for (int dispatcher = 0; !kernels.empty(); ++dispatcher) {
    std::set<std::string_view> bodies;
    size_t count = 0;
    while (count < kernels.size() && (bodies.size() < kMostBodies || bodies.contains(kernels[count]->body)))
      bodies.insert(kernels[count++]->body);
    for (const size_t length : lengths_of_launches(target, kernels.first(count)))
      chains.push_back({length, dispatcher});
    kernels = kernels.subspan(count);
  }
  return chains;
}

std::string chain_source(const Target& target, const std::vector<Call>& calls, const std::vector<size_t>& bodies,
                         size_t buffer_count, const Address& state) {
  std::map<int, CallsByBody> dispatchers;
  std::string first_slots;
  int64_t first_slot = 0;
  for (size_t index = 0; index < calls.size(); ++index) {
    first_slots += fmt::format("{}, ", first_slot);
    if (!calls[index].is_dispatched) continue;
    dispatchers[calls[index].dispatcher][bodies[index]].push_back(index);
    first_slot += std::min<int64_t>(calls[index].kernel->tiles, target.device.compute_units);
  }
  std::string shifts;
  for (size_t buffer = 0; buffer < buffer_count; ++buffer) shifts += fmt::format("offset{} += zero; ", buffer);
  std::string source = fmt::format("__constant int kFirstSlots[] = {{{}{}}};\n", first_slots, first_slot) +
                       macro("BUFFER_PARAMETERS", buffer_parameters(buffer_count)) +
                       macro("SHIFT_BUFFERS(zero)", shifts) + macro("ENTRY_PROLOGUE", entry_prologue(target, 1)) +
                       macro("CHAIN_STATE", to_source(state));
  for (const auto& [dispatcher, its_calls] : dispatchers)
    source += dispatcher_source(target, calls, its_calls, dispatcher);
  return source;
}

}  // namespace fusecl::kernels::nvidia
