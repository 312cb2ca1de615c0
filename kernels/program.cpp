#include "kernels/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "kernels/nvidia/chain.h"
#include "kernels/nvidia/ptx.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

/// "item(0), item(1), ..." for `count` indices.
template <class Function>
std::string list(size_t count, const Function& item) {
  std::string text;
  for (size_t index = 0; index < count; ++index) text += (index == 0 ? "" : ", ") + item(index);
  return text;
}

std::string entry_point(const Target& target, const Call& call, size_t body, const std::string& name) {
  const Kernel& kernel = *call.kernel;
  std::string scratch = kernel.scratch_bytes == 0
                            ? "__local uint4* scratch = 0;"
                            : fmt::format("__local uint4 scratch[{}] __attribute__((aligned(128)));",
                                          ceil_div(static_cast<int64_t>(kernel.scratch_bytes), 16));
  scratch += nvidia::entry_prologue(target, kernel.placement.value_or(Placement{}).resident_groups);
  return fmt::format(
      "__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\n"
      "void {}({}{}) {{\n  {}\n  {}\n  run_tile_{}(operands, {}, scratch{});\n}}\n\n",
      kernel.group_size, name, buffer_parameters(kernel.operands.size()),
      kernel.image < 0 ? "" : ", __read_only image2d_t image", scratch,
      declare_operands(kernel, body, "buffer{0} + offset{0}"), body, tile_in_place(call, "get_group_id(0)"),
      kernel.image < 0 ? "" : ", image");
}

/// The macros through which a body sees its work-group.
std::string group_macros(const Call& call) {
  if (call.kernel->group_size == 1) return macro("LOCAL_ID", "0");
  const std::string order = macro("IS_BACKWARDS", static_cast<int>(call.is_backwards));
  if (!call.is_dispatched) return order + macro("LOCAL_ID", "((int)get_local_id(0))") + macro("await_operands(o)", "");
  return order + macro("await_operands(o)", "pass_gate((Gate*)(o).gate)") +
         macro("LOCAL_ID", "((int)(place_in_chain_group() % GROUP_SIZE))") +
         macro("barrier(flags)", "TEAM_BARRIER(GROUP_SIZE)");
}

/// dispatch.cl, behind the tables and the function that it lists. `bodies` has the number of each call's body.
std::string cpu_dispatcher(const std::vector<Call>& calls, const std::vector<size_t>& bodies, size_t buffer_count) {
  std::string rows;
  std::string addresses;
  std::string members;
  std::string cases;
  std::string band_cases;
  std::set<size_t> banded_bodies;
  size_t address_count = 0;
  size_t most_operands = 1;
  size_t body_count = 0;
  for (size_t index = 0; index < calls.size(); ++index) {
    const Call& call = calls[index];
    rows += fmt::format("{{{},{},{},{},{}}},\n", bodies[index], call.kernel->tiles, address_count, call.rows.first,
                        call.rows.end);
    for (const auto& [buffer, offset] : call.addresses)
      addresses += fmt::format("{{{},{}}},", buffer, static_cast<ptrdiff_t>(offset));
    if (call.rows.size() > 0 && banded_bodies.insert(bodies[index]).second)
      band_cases += fmt::format("    case {0}: run_rows_{0}(operands->of_{0}, first, end); break;\n", bodies[index]);
    addresses += '\n';
    address_count += call.addresses.size();
    most_operands = std::max(most_operands, call.addresses.size());
    if (bodies[index] < body_count) continue;
    members += fmt::format("  Operands_{0} of_{0};\n", body_count);
    cases += fmt::format("    case {0}: run_tile_{0}(operands->of_{0}, tile, 0); break;\n", body_count++);
  }
  return macro("BUFFER_PARAMETERS", buffer_parameters(buffer_count)) +
         macro("BUFFER_STARTS",
               list(buffer_count, [](size_t index) { return fmt::format("buffer{0} + offset{0}", index); })) +
         fmt::format(
             "typedef struct {{ int body, tiles, first_operand, first_row, end_row; }} Call;\n"
             "typedef struct {{ Index buffer, offset; }} Address;\n"
             "__constant Call kCalls[] = {{\n{}{{0, 0, {}}}}};\n"
             "__constant Address kAddresses[] = {{\n{}{{0, 0}}}};\n"
             "typedef union {{\n  __global char* addresses[{}];\n{}}} AnyOperands;\n"
             "INLINE void run_body(int body, const AnyOperands* operands, int tile) {{\n"
             "  switch (body) {{\n{}  }}\n}}\n"
             "INLINE void run_band(int body, const AnyOperands* operands, int first, int end) {{\n"
             "  switch (body) {{\n{}  }}\n}}\n{}",
             rows, address_count, addresses, most_operands, members, cases, band_cases, cl_file("dispatch.cl"));
}

}  // namespace

std::string buffer_parameters(size_t count) {
  return list(count, [](size_t index) { return fmt::format("__global char* buffer{0}, ulong offset{0}", index); });
}

std::string declare_operands(const Kernel& kernel, size_t body, std::string_view address) {
  return fmt::format("Operands_{} operands = {{{}}};", body, list(kernel.operands.size(), [&](size_t index) {
                       return fmt::format("(__global {}*)({})", stored_name(kernel.operands[index].data_type),
                                          fmt::format(fmt::runtime(address), index));
                     }));
}

std::string tile_in_place(const Call& call, std::string_view place) {
  return call.is_backwards ? fmt::format("{} - {}", call.kernel->tiles - 1, place) : std::string(place);
}

std::string to_source(const Address& address) {
  return fmt::format("buffer{0} + offset{0} + {1}", address.buffer, address.offset);
}

Program assemble_program(const Target& target, const std::vector<Call>& calls, size_t buffer_count,
                         const std::optional<Address>& chain_state, const Address& band_claims) {
  Library library;
  std::string bodies;
  std::map<std::tuple<bool, bool, std::string_view>, size_t> known;
  std::vector<size_t> numbers;
  std::vector<std::string> body_names;
  Program program;
  for (const Call& call : calls) {
    const Kernel& kernel = *call.kernel;
    const auto [entry, is_new] = known.try_emplace({call.is_dispatched, call.is_backwards, kernel.body}, known.size());
    const size_t body = numbers.emplace_back(entry->second);
    if (is_new) body_names.push_back(fmt::format("{}_{}", kernel.kind, body));
    const std::string& name = body_names[body];
    program.entries.push_back(call.is_dispatched ? dispatcher_name(call.dispatcher) : name);
    if (!is_new) continue;
    library.merge(kernel.library);
    bodies += fmt::format("// {}\n{}", name, instantiate(group_macros(call) + kernel.body, fmt::format("_{}", body)));
    if (!call.is_dispatched) bodies += entry_point(target, call, body, name);
  }

  const bool takes_x86 = target.is_cpu() && target.device.integer_dot >= IntegerDot::x86;
  // A CPU folds a constant into an address only if the index is as wide as a pointer.
  std::string& source = program.source;
  source =
      fmt::format("typedef {} Index;\n{}{}\n", target.is_cpu() ? "ptrdiff_t" : "int",
                  macro("ON_CPU", static_cast<int>(target.is_cpu())) + macro("TAKES_X86", static_cast<int>(takes_x86)),
                  cl_file("prelude.cl"));
  if (target.kernel_class == KernelClass::matrix) source += cl_file("nvidia_warp.cl");
  if (chain_state) source += macro("CHAIN_GROUP_SIZE", nvidia::kChainGroupSize).append(cl_file("nvidia_gate.cl"));
  // The standard dot product takes one lane at a time, which would undo a CPU's vectors.
  const bool is_by_lane = target.is_cpu() && target.device.integer_dot == IntegerDot::khr;
  const IntegerDot integer_dot = is_by_lane ? IntegerDot::portable : target.device.integer_dot;
  source += library.source(integer_dot, target.kernel_class == KernelClass::matrix) + bodies;
  if (target.is_cpu()) {
    source += macro("CORES", target.device.compute_units) + macro("BAND_CLAIMS", to_source(band_claims)) +
              cpu_dispatcher(calls, numbers, buffer_count);
  }
  if (chain_state) source += nvidia::chain_source(target, calls, numbers, buffer_count, *chain_state);
  return program;
}

}  // namespace fusecl::kernels
