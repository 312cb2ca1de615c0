// What follows a product, as nodes of its graph. Fusion makes the kernel's epilogue of them.
#pragma once

#include <fusecl/gemm.h>

#include "framework/operators/operator_state.h"

namespace fusecl::operators {

/// Throws, with `name` in front, unless `matrix` is of `type`.
void expect_type(const Matrix& matrix, std::string_view name, DataType type);

Value activate(const Value& x, const Activation& activation);
/// Adds an input of `type` to `graph` for each binary operation.
Value apply_post_ops(OperatorGraph& graph, Value x, const std::vector<PostOp>& post_ops, DataType type);
Value requantize(const Value& sums, const Requantization& requantization, DataType type);

}  // namespace fusecl::operators
