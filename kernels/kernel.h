// A kernel body with its operands, and the builder that the generators write it with.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/fusion/layout.h"
#include "kernels/band.h"
#include "kernels/source.h"
#include "kernels/target.h"

namespace fusecl::kernels {

/// A pointer that a kernel takes.
struct Operand {
  ir::StorageId storage = -1;
  size_t byte_offset = 0;
  DataType data_type = DataType::f32;
  bool is_written = false;

  bool operator==(const Operand&) const = default;
};

/// What a cost model knows of how a kernel's work-groups lie on a GPU.
struct Placement {
  /// How many a compute unit should hold at once, where the compiler can be told.
  int resident_groups = 0;
  /// How much longer they take in a chain, which holds fewer, than in a launch of their own.
  double cycles_lost_in_chain = 0;
};

/// The body declares `Operands`, with one member for each operand, and `run_tile(operands, tile, scratch)`. It holds
/// no address and no name, so identical layers have identical bodies.
struct Kernel {
  std::string kind;
  std::string body;
  Library library;
  std::vector<Operand> operands;
  int64_t tiles = 1;
  int group_size = 1;
  size_t scratch_bytes = 0;
  double flops = 0;
  std::optional<Placement> placement;
  /// The storage that `run_tile` takes last, as `image`, if any. Only a kernel with an entry point of its own can.
  ir::StorageId image = -1;
  /// Whether the body calls `await_operands(o)` before it touches anything but constants. In a chain it can then start
  /// while the earlier kernels finish.
  bool awaits_operands = false;
  /// For a CPU's scheduler: about how long one core takes if memory is quick, and the bands that it can compute.
  double cycles = 0;
  Rows rows{};
};

/// A variable of the kernel, and the number of values that it runs through.
struct Coordinate {
  std::string name;
  int64_t extent = 1;
  /// Whether vectors lie along this coordinate instead of the last one.
  bool holds_lanes = false;
  /// Whether they may start anywhere, as long as they are whole.
  bool is_unaligned = false;
};

/// Together they run through a view in row-major order. Vectors lie along the last, from multiples of their width.
using Coordinates = std::vector<Coordinate>;

class KernelBuilder {
 public:
  KernelBuilder(const Target& target, const ir::Layout& layout) : target_(target), layout_(layout) {}

  const Target& target() const { return target_; }
  Library& library() { return kernel_.library; }
  DataType stored_type(const ir::Access& access) const { return layout_.storages[access.storage].data_type; }
  bool is_constant(const ir::Access& access) const { return layout_.storages[access.storage].is_constant(); }

  void define(std::string_view name, std::string_view value) { append(macro(name, value)); }
  void define(std::string_view name, int64_t value) { append(macro(name, value)); }
  void define(std::initializer_list<std::pair<std::string_view, int64_t>> numbers) {
    for (const auto& [name, value] : numbers) define(name, value);
  }
  /// Defines `name` as a pragma that unrolls the loop behind it wholly, or not at all.
  void define_unroll(std::string_view name, bool unroll) { define(name, unroll ? "UNROLL" : "NO_UNROLL"); }
  void include(std::string_view file) { append(cl_file(file)); }
  void append(std::string_view text) { kernel_.body += text; }
  /// Makes an instance of what `write` adds: its functions and types get `suffix`, and its macros end with it.
  void nest(std::string_view suffix, const std::function<void()>& write);
  /// Adds a member to `Operands`, through which a body hands a value down to its hooks.
  void add_member(std::string_view declaration) { members_.append("  ").append(declaration).append(";\n"); }
  /// Adds `type name(Operands o, Index coordinate...)`, which returns `expression`.
  void add_function(std::string_view type, std::string_view name, const Coordinates& at, std::string_view expression);
  /// Adds a function that returns `read(access, at, width)`.
  void add_reader(std::string_view name, const ir::Access& access, const Coordinates& at, int width);
  /// Adds a function that returns the address of an element of `access`, which has no padding.
  void add_locator(std::string_view name, const ir::Access& access, const Coordinates& at) {
    add_locator_as(stored_type(access), name, access, at);
  }
  /// The same, with the storage taken as elements of `type`.
  void add_locator_as(DataType type, std::string_view name, const ir::Access& access, const Coordinates& at);
  /// Adds `void name(Operands o, Index coordinate..., vector)`, which does `write(access, at, width, vector)`.
  void add_writer(std::string_view name, const ir::Access& access, const Coordinates& at, int width);

  /// An expression for the address of the first element of `access`.
  std::string pointer(const ir::Access& access) { return pointer(access, stored_type(access), false); }
  /// An expression for the address of the element at `at`, with the storage taken as elements of `type`.
  std::string address_as(DataType type, const ir::Access& access, const Coordinates& at);
  /// An expression for `width` elements of `access`. Lanes in the view's padding are its fill.
  std::string read(const ir::Access& access, const Coordinates& at, int width);
  /// The same, with the storage taken as elements of `type`.
  std::string read_as(DataType type, const ir::Access& access, const Coordinates& at, int width);
  /// A statement that stores the vector `value`, except for its lanes past the last coordinate's extent.
  std::string write(const ir::Access& access, const Coordinates& at, int width, std::string_view value);

  void take_image(ir::StorageId storage) { kernel_.image = storage; }
  void await_operands_in_body();
  void describe_work(double cycles, Rows rows) {
    kernel_.cycles = cycles;
    kernel_.rows = std::move(rows);
  }

  struct Launch {
    int64_t tiles = 1;
    int group_size = 1;
    size_t scratch_bytes = 0;
    std::optional<Placement> placement{};
  };
  Kernel finish(std::string kind, const Launch& launch, double flops) &&;

 private:
  std::string pointer(const ir::Access& access, DataType type, bool is_written);

  const Target& target_;
  const ir::Layout& layout_;
  Kernel kernel_;
  std::string members_;
};

}  // namespace fusecl::kernels
