#include "kernels/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/addressing.h"

namespace fusecl::kernels {
namespace {

/// A double holds every integer up to here, so a literal can stand for it.
constexpr double kLargestExactInteger = 0x1p53;

/// Whether a whole vector is known to lie at a multiple of its size, where that is any quicker.
bool moves_aligned(const Target& target, const Addressing& address) {
  return address.is_aligned && !target.is_cpu();
}

std::string parameters_for(const Coordinates& at) {
  std::string parameters = "Operands o";
  for (const Coordinate& coordinate : at) parameters += ", Index " + coordinate.name;
  return parameters;
}

}  // namespace

void KernelBuilder::nest(std::string_view suffix, const std::function<void()>& write) {
  const std::string before = std::exchange(kernel_.body, "");
  write();
  kernel_.body = before + instantiate(kernel_.body, suffix);
}

void KernelBuilder::await_operands_in_body() {
  kernel_.awaits_operands = true;
  add_member("void* gate");
}

void KernelBuilder::add_function(std::string_view type, std::string_view name, const Coordinates& at,
                                 std::string_view expression) {
  append(fmt::format("INLINE {} {}({}) {{\n  return {};\n}}\n", type, name, parameters_for(at), expression));
}

void KernelBuilder::add_reader(std::string_view name, const ir::Access& access, const Coordinates& at, int width) {
  add_function(vector_name(stored_type(access), width), name, at, read(access, at, width));
}

void KernelBuilder::add_locator_as(DataType type, std::string_view name, const ir::Access& access,
                                   const Coordinates& at) {
  add_function(fmt::format("__global const {}*", stored_name(type)), name, at, address_as(type, access, at));
}

void KernelBuilder::add_writer(std::string_view name, const ir::Access& access, const Coordinates& at, int width) {
  append(fmt::format("INLINE void {}({}, {} value) {{\n  {}\n}}\n", name, parameters_for(at),
                     vector_name(stored_type(access), width), write(access, at, width, "value")));
}

std::string KernelBuilder::pointer(const ir::Access& access, DataType type, bool is_written) {
  const Operand operand{access.storage, static_cast<size_t>(access.view.offset) * size_of(type), type, is_written};
  const auto index = std::ranges::find(kernel_.operands, operand) - kernel_.operands.begin();
  if (index == std::ssize(kernel_.operands)) kernel_.operands.push_back(operand);
  return fmt::format("o.p{}", index);
}

std::string KernelBuilder::address_as(DataType type, const ir::Access& access, const Coordinates& at) {
  return fmt::format("{} + {}", pointer(access, type, false), address_vector(access.view, at, 1).offset);
}

std::string KernelBuilder::read(const ir::Access& access, const Coordinates& at, int width) {
  const ir::Storage& storage = layout_.storages[access.storage];
  if (storage.kind == ir::Storage::Kind::constant && storage.size == 1 && !access.view.padded()) {
    const double value = storage.tensor.at(0);
    if (storage.data_type != DataType::i64 || std::abs(value) < kLargestExactInteger) {
      return fmt::format("({})({})", vector_name(storage.data_type, width), literal(value, storage.data_type));
    }
  }
  return read_as(storage.data_type, access, at, width);
}

std::string KernelBuilder::read_as(DataType type, const ir::Access& access, const Coordinates& at, int width) {
  const Addressing address = address_vector(access.view, at, width);
  const std::string base = pointer(access, type, false);
  const std::string fill = literal(access.view.fill, type);
  const std::string vector = vector_name(type, width);
  const auto call = [&](std::string_view function, int lanes) { return library().memory(function, type, lanes); };
  if (address.is_scattered) {
    if (const std::optional<Coordinates> upper = upper_half(access.view, at, width); upper && target_.is_cpu()) {
      return fmt::format("({})({}, {})", vector, read_as(type, access, at, width / 2),
                         read_as(type, access, *upper, width / 2));
    }
    std::string gather =
        address.has_all_lanes
            ? fmt::format("{}({}, {})", call("gather_all", width), base, address.offset)
            : fmt::format("{}({}, {}, {}, {})", call("gather", width), base, address.offset, address.condition, fill);
    if (address.run_length == 0 || !target_.is_cpu()) return gather;
    return fmt::format("({} ? {}({} + {}, {}, {}, 0) : {})", address.is_in_run, call("load", width), base,
                       address.run_offset, address.stride, width, gather);
  }

  const std::string source = fmt::format("{} + {}", base, address.offset);
  const auto load = [&](int count) {
    if (address.is_uniform) return fmt::format("({})({}({}, 1, 1, 0))", vector, call("load", 1), source);
    if (count == width && moves_aligned(target_, address))
      return fmt::format("{}({})", call("load_aligned", width), source);
    return fmt::format("{}({}, {}, {}, {})", call("load", width), source, address.stride, count, fill);
  };
  std::string value = address.choose_by_count(load(width), load(address.tail));
  if (address.condition.empty()) return value;
  return fmt::format("({} ? {} : ({})({}))", address.condition, value, vector, fill);
}

std::string KernelBuilder::write(const ir::Access& access, const Coordinates& at, int width, std::string_view value) {
  const DataType type = stored_type(access);
  const Addressing address = address_vector(access.view, at, width);
  const std::string base = pointer(access, type, true);
  const auto call = [&](std::string_view function) { return library().memory(function, type, width); };
  if (address.is_scattered) {
    std::string scatter =
        fmt::format("{}({}, {}, {}, {})", call("scatter"), base, address.offset, address.condition, value);
    if (address.run_length == 0 || !target_.is_cpu()) return scatter + ";";
    return fmt::format("({} ? {}({} + {}, {}, {}, {}) : {});", address.is_in_run, call("store"), base,
                       address.run_offset, address.stride, width, value, scatter);
  }
  const std::string target = fmt::format("{} + {}", base, address.offset);
  const auto store = [&](int count) {
    if (count == width && moves_aligned(target_, address))
      return fmt::format("{}({}, {})", call("store_aligned"), target, value);
    return fmt::format("{}({}, {}, {}, {})", call("store"), target, address.stride, count, value);
  };
  return address.choose_by_count(store(width), store(address.tail)) + ";";
}

Kernel KernelBuilder::finish(std::string kind, const Launch& launch, double flops) && {
  // Equal bodies share an entry point or a case of a chain, which hold these numbers too.
  std::string head = fmt::format("// {} tiles, {} bytes of scratch\n", launch.tiles, launch.scratch_bytes) +
                     macro("GROUP_SIZE", launch.group_size) + "typedef struct {\n";
  for (size_t index = 0; index < kernel_.operands.size(); ++index) {
    const Operand& operand = kernel_.operands[index];
    head += fmt::format("  __global {}{}* p{};\n", operand.is_written ? "" : "const ", stored_name(operand.data_type),
                        index);
  }
  kernel_.body = head + members_ + "} Operands;\n" + kernel_.body;
  kernel_.kind = std::move(kind);
  kernel_.tiles = launch.tiles;
  kernel_.group_size = launch.group_size;
  kernel_.scratch_bytes = launch.scratch_bytes;
  kernel_.placement = launch.placement;
  kernel_.flops = flops;
  if (kernel_.cycles == 0) kernel_.cycles = flops;
  return std::move(kernel_);
}

}  // namespace fusecl::kernels
