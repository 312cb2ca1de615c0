// The step from the graph API down to the IR.
#pragma once

#include <fusecl/graph.h>

#include "graph/ir.h"

namespace fusecl {

/// Appends `op` to the graph of `operands`. Throws if one is absent or belongs to another graph.
Value append(ir::Op op, const std::vector<Value>& operands);

inline Value append(ir::ScalarOp op, const std::vector<Value>& operands) {
  return append(ir::Elementwise{op}, operands);
}

}  // namespace fusecl
