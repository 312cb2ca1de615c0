#include "kernels/program.h"

#include <fmt/format.h>

#include <unordered_map>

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

std::string buffer_parameters(size_t count) {
  return list(count, [](size_t index) { return fmt::format("__global char* buffer{0}, ulong offset{0}", index); });
}

/// A statement that declares `operands`, from an expression for each address.
template <class Function>
std::string declare_operands(const Kernel& kernel, size_t body, const Function& address) {
  return fmt::format("const Operands_{} operands = {{{}}};", body, list(kernel.operands.size(), [&](size_t index) {
                       return fmt::format("(__global {}*)({})", stored_name(kernel.operands[index].data_type),
                                          address(index));
                     }));
}

std::string entry_point(const Kernel& kernel, size_t body, const std::string& name) {
  const std::string scratch = kernel.scratch_bytes == 0
                                  ? "__local uint4* scratch = 0;"
                                  : fmt::format("__local uint4 scratch[{}] __attribute__((aligned(128)));",
                                                ceil_div(static_cast<int64_t>(kernel.scratch_bytes), 16));
  return fmt::format(
      "__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\n"
      "void {}({}{}) {{\n  {}\n  {}\n  run_tile_{}(operands, get_group_id(0), scratch{});\n}}\n\n",
      kernel.group_size, name, buffer_parameters(kernel.operands.size()),
      kernel.image < 0 ? "" : ", __read_only image2d_t image", scratch,
      declare_operands(kernel, body, [](size_t index) { return fmt::format("buffer{0} + offset{0}", index); }), body,
      kernel.image < 0 ? "" : ", image");
}

/// What the dispatcher calls. It is not inlined, so that identical layers share their code.
std::string tile_loop(const Kernel& kernel, size_t body, const std::string& name) {
  return fmt::format(
      "OUTLINE void {}({}, int first_tile, int tile_step) {{\n  {}\n"
      "  NO_UNROLL for (int tile = first_tile; tile < {}; tile += tile_step) run_tile_{}(operands, tile, 0);\n}}\n\n",
      name, list(kernel.operands.size(), [](size_t index) { return fmt::format("__global char* address{}", index); }),
      declare_operands(kernel, body, [](size_t index) { return fmt::format("address{}", index); }), kernel.tiles, body);
}

std::string dispatcher(const std::vector<Call>& calls, const std::vector<std::string>& names, size_t buffer_count) {
  std::string cases;
  for (size_t index = 0; index < calls.size(); ++index) {
    const std::vector<Address>& addresses = calls[index].addresses;
    cases += fmt::format("      case {}: {}({}, group, groups); break;\n", index, names[index],
                         list(addresses.size(), [&](size_t operand) {
                           return fmt::format("buffer{0} + offset{0} + {1}", addresses[operand].buffer,
                                              addresses[operand].offset);
                         }));
  }
  return fmt::format(
      "__kernel __attribute__((reqd_work_group_size(1, 1, 1)))\n"
      "void {}({}, int first, int end) {{\n"
      "  const int group = get_group_id(0), groups = get_num_groups(0);\n"
      "  for (int call = first; call < end; ++call) {{\n    switch (call) {{\n{}    }}\n  }}\n}}\n",
      kDispatcher, buffer_parameters(buffer_count), cases);
}

}  // namespace

Program assemble_program(const Target& target, const std::vector<Call>& calls, size_t buffer_count) {
  Library library;
  std::string bodies;
  std::unordered_map<std::string_view, size_t> numbers;
  std::vector<std::string> body_names;
  std::vector<std::string> names;
  for (const Call& call : calls) {
    const Kernel& kernel = *call.kernel;
    const auto [known, is_new] = numbers.try_emplace(kernel.body, numbers.size());
    const size_t body = known->second;
    // A copy and a packing step may have the same body, and share the first one's name.
    if (is_new) body_names.push_back(fmt::format("{}_{}", kernel.kind, body));
    const std::string& name = names.emplace_back(body_names[body]);
    if (!is_new) continue;
    library.merge(kernel.library);
    bodies += fmt::format("// {}\n{}", name, instantiate(kernel.body, fmt::format("_{}", body)));
    bodies += target.is_cpu() ? tile_loop(kernel, body, name) : entry_point(kernel, body, name);
  }

  // A CPU folds a constant into an address only if the index is as wide as a pointer.
  std::string source =
      fmt::format("typedef {} Index;\n{}\n", target.is_cpu() ? "ptrdiff_t" : "int", cl_file("prelude.cl"));
  // The standard dot product takes one lane at a time, which would undo a CPU's vectors.
  const bool is_by_lane = target.is_cpu() && target.device.integer_dot == IntegerDot::khr;
  source += library.source(is_by_lane ? IntegerDot::portable : target.device.integer_dot) + bodies;
  if (target.is_cpu()) return {source + dispatcher(calls, names, buffer_count), {}};
  return {std::move(source), std::move(names)};
}

}  // namespace fusecl::kernels
