// The layout pass: which values get memory of their own, and how each kernel addresses what it reads and writes.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "graph/fusion/fuse.h"
#include "graph/fusion/view.h"

namespace fusecl::ir {

/// Dense rows of texels, each of four elements.
struct ImageShape {
  DataType data_type = DataType::f32;
  int64_t width = 1;
  int64_t height = 1;

  int64_t row_elements() const { return 4 * width; }
};

/// A block of device memory. Where it lies is for the memory manager to decide.
struct Storage {
  enum class Kind : uint8_t {
    input,      ///< the graph's input `port`
    output,     ///< the graph's output `port`
    constant,   ///< holds `tensor`
    packed,     ///< computed once, from constants
    temporary,  ///< lives for part of a run
  };
  Kind kind = Kind::temporary;
  DataType data_type = DataType::f32;
  int64_t size = 0;
  size_t port = 0;
  Tensor tensor{};
  /// If so it is laid out in blocks for a product, and holds zeros where the modes of its view outreach their axis.
  bool is_blocked = false;
  /// Set if products read it through an image.
  std::optional<ImageShape> image{};

  size_t byte_size() const { return static_cast<size_t>(size) * size_of(data_type); }
  bool is_constant() const { return kind == Kind::constant || kind == Kind::packed; }
};

using StorageId = int;

struct Access {
  StorageId storage = -1;
  View view{};
};

/// What one kernel has to do: compute `result` and store it. A group without members is a copy.
struct Task {
  Group group{};
  NodeId result = kNoNode;
  /// Each value that comes from outside the group.
  std::map<NodeId, Access> reads{};
  Access write{};
  /// Whether its weights stay f32 where others become half.
  bool keeps_f32 = false;
};

struct Layout {
  std::vector<Storage> storages;
  /// Each after those that it depends on.
  std::vector<Task> tasks;

  StorageId add(Storage storage);
};

/// How the caller's own buffer holds an input or an output.
struct PortLayout {
  /// It may hold the graph's f32 as f16.
  Storage storage{};
  View view{};
};

struct LayoutOptions {
  /// Without it, every node that moves data is a copy, except for reshapes.
  bool fold_movement = true;
  /// Transpose in a copy of its own wherever a kernel would otherwise move the lanes of its vectors one by one.
  bool copies_transposes = false;
  /// Store the f32 tensors between kernels as f16, except for sums, masks and converted integers.
  bool half_temporaries = false;
  /// The nodes that stay f32 even so, with what is computed from them element by element.
  std::set<NodeId> keep_f32{};
  /// The inputs and outputs that are not simply dense. No node may read such an output.
  std::map<NodeId, PortLayout> inputs{};
  std::map<size_t, PortLayout> outputs{};
};

Layout assign_layouts(const Graph& graph, const std::vector<Group>& groups, const LayoutOptions& options);

}  // namespace fusecl::ir
