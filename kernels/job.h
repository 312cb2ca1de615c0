// A task of a layout, with the graph that its nodes lie in.
#pragma once

#include <vector>

#include "graph/fusion/layout.h"

namespace fusecl::kernels {

/// One use of a tensor by a kernel.
struct Read {
  /// The member that takes it as its operand number `operand`. A copy has none.
  ir::NodeId reader = ir::kNoNode;
  size_t operand = 0;
  /// Broadcast to the shape of an element-wise reader.
  ir::Access access{};
  /// Whether it is a gather's data, of which any element may be read for any result.
  bool is_table = false;
};

/// What a generator works from.
struct Job {
  const ir::Graph& graph;
  const ir::Task& task;

  const ir::Node& anchor() const { return graph[task.group.anchor]; }
  const TensorType& operand_type(size_t index) const { return graph[anchor().operands[index]].type; }
  const ir::Access& operand(size_t index) const { return task.reads.at(anchor().operands[index]); }
  const TensorType& result_type() const { return graph[task.result].type; }
  /// Each use of a value from outside the group, in the order of the members.
  std::vector<Read> reads() const;
};

}  // namespace fusecl::kernels
