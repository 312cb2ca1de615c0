// Lowering: from the tasks of a layout to kernels.
#pragma once

#include <vector>

#include "kernels/expression.h"

namespace fusecl::kernels {

/// One kernel of a plan.
struct Step {
  Kernel kernel;
  /// The task that it serves, by index.
  size_t task = 0;
  /// If so it only prepares an operand of that task, and comes before the task's own step.
  bool is_auxiliary = false;
  /// If so it works on constants alone, and runs once, at compile time.
  bool is_constant = false;
  /// Whether the program's dispatcher runs it. The scheduler decides.
  bool is_dispatched = false;
  /// Which dispatcher, on a GPU.
  int dispatcher = 0;
  /// Whether it takes its tiles from the last to the first, which the scheduler decides too.
  bool is_backwards = false;
  /// An earlier task that it does as well, and whose result it never stores.
  std::optional<size_t> inner_task{};
};

/// Collects the steps of the tasks that it is given.
class Lowering {
 public:
  Lowering(const Target& target, ir::Layout& layout) : target_(target), layout_(layout) {}

  const Target& target() const { return target_; }
  const ir::Storage& storage(const ir::Access& access) const { return layout_.storages[access.storage]; }
  KernelBuilder builder() const { return {target_, layout_}; }

  /// Adds a step that copies `source` into a new storage of `size` elements, through the view `target`. Integers
  /// have `shift` added, and wrap around.
  ir::Access add_packing(const ir::Access& source, const ir::View& target, int64_t size, DataType type, int shift = 0);
  /// Adds a step that sums the 8-bit `source` over its last two axes, and returns the dense result.
  ir::Access add_sums(const ir::Access& source);
  /// Has products read the packed `access` through `image`, if there is one.
  void set_image(const ir::Access& access, const std::optional<ir::ImageShape>& image) {
    layout_.storages[access.storage].image = image;
  }
  /// A new dense storage, for an auxiliary step to write.
  ir::Access add_storage(DataType type, const Shape& shape, bool is_constant);
  /// Adds an auxiliary step of the current task.
  void add_step(Kernel kernel, bool is_constant) {
    steps_.push_back({std::move(kernel), current_task_, true, is_constant});
  }
  /// The type in which to pack `weights` for a product of floats.
  DataType weight_type(const ir::Access& weights) const;

  std::vector<Step> run(const ir::Graph& graph, bool fusion) &&;

 private:
  Kernel generate(const Job& job);
  ir::Access add_auxiliary(const ir::Graph& graph, const ir::Access& source, const ir::View& target, int64_t size,
                           DataType type);

  const Target& target_;
  ir::Layout& layout_;
  std::vector<Step> steps_;
  size_t current_task_ = 0;
};

/// The steps of every task of `layout`, to which it adds the storages of packed operands. With `fusion`, two tasks
/// may share a step.
inline std::vector<Step> lower(const ir::Graph& graph, ir::Layout& layout, const Target& target, bool fusion) {
  return Lowering(target, layout).run(graph, fusion);
}

}  // namespace fusecl::kernels
