// The step from the graph API down to the IR.
#pragma once

#include <fusecl/graph.h>

#include "graph/ir.h"
#include "graph/operator_error.h"

namespace fusecl {

/// Appends `op` to the graph of `operands`. Throws if one is absent or belongs to another graph.
Value append(ir::Op op, const std::vector<Value>& operands);

inline Value append(ir::ScalarOp op, const std::vector<Value>& operands) {
  return append(ir::Elementwise{op}, operands);
}

/// A constant that was worked out from a few numbers, and may be far larger than the model's file.
Value table_constant(const Graph& graph, Tensor tensor);

/// `ir::describe_call` on those of `operands` that are present.
std::string describe_call(std::string_view name, const std::vector<Value>& operands);

/// Runs the `body` of the API operator `name`, whose errors then name it and its operands.
template <class Body>
auto compose(std::string_view name, const std::vector<Value>& operands, const Body& body) {
  return naming_errors([&] { return describe_call(name, operands); }, body);
}

/// Throws unless `x` holds floats.
void expect_float(const Value& x);

/// The stored values of `x` in the data type of `type`, under its quantization.
Value cast_like(const Value& x, const TensorType& type);

}  // namespace fusecl
