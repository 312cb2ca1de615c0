// The reference computes on wide numbers: double for floats, and int64_t for everything else.
#pragma once

#include <fusecl/tensor.h>

#include <vector>

#include "graph/ops/elementwise.h"

namespace fusecl::reference {

/// Calls `function` with a zero of the wide type for `type`.
template <class Function>
Tensor with_wide_type(DataType type, const Function& function) {
  return is_float(type) ? function(double{}) : function(int64_t{});
}

/// The stored values of `tensor`.
template <class Wide>
std::vector<Wide> widen(const Tensor& tensor);

/// `values` as a tensor of `type`. Integers wrap around.
template <class Wide>
Tensor narrow(const std::vector<Wide>& values, const TensorType& type);

/// One scalar operation; operands that it does not have are ignored.
double apply(ir::ScalarOp op, double a, double b, double c = 0);
int64_t apply(ir::ScalarOp op, int64_t a, int64_t b, int64_t c = 0);

/// The result of folding no elements of `type` with add, multiply, minimum or maximum.
template <class Wide>
Wide identity_of(ir::ScalarOp op, DataType type);

}  // namespace fusecl::reference
