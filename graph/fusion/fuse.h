// Fusion: dividing a graph's computing nodes into groups, each of which becomes one kernel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/fusion/attention.h"
#include "graph/ir.h"

namespace fusecl::ir {

/// A kernel takes a buffer and an offset for each tensor, and OpenCL promises only 1,024 bytes of arguments.
inline constexpr size_t kMaxSideInputs = 48;

/// A region from which one value escapes: that of its last member. Every side input therefore comes before that
/// member and is independent of the region, so groups can run in the order of their results.
struct Group {
  /// The node that decides the kernel's loop, such as a convolution or a row's first reduction. The others are its
  /// epilogue. A group of element-wise nodes alone has none.
  NodeId anchor = kNoNode;
  /// In graph order, the anchor among them.
  std::vector<NodeId> members{};
  /// Why the result's reader is not a member too. Empty if it has none.
  std::string stop_reason{};
  /// Set if the anchor is this attention's last product. Its other nodes are then members too.
  std::optional<Attention> attention{};

  NodeId result() const { return members.back(); }
};

RowShape row_shape(const Graph& graph, NodeId reduction);

/// Whether `node` rounds floats to 8 bits.
bool quantizes(const Graph& graph, const Node& node);

/// Whether `node` is a single constant number, which kernels carry in their source instead of reading it.
bool is_literal(const Node& node);

/// The groups of `graph`, in the order of their results. Nodes that only move data are in no group, except for
/// reshapes between members. With `enabled` false, each other node is a group of its own.
std::vector<Group> fuse(const Graph& graph, bool enabled);

}  // namespace fusecl::ir
