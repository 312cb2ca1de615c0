// What the operator definitions share.
//
// An operator is a struct of attributes with a `name()` and an `infer()`. `infer` checks the operand types and
// gives the result's; it throws `InvalidError` with the reason alone, and `ir::Graph::add` prefixes the
// operator and its operands.
#pragma once

#include <fusecl/tensor.h>

#include <span>
#include <string_view>

#include "utils/fail.h"

namespace fusecl::ir {

using Operands = std::span<const TensorType>;

inline void expect_count(Operands operands, size_t count) {
  if (operands.size() != count) fail("it takes {} operands", count);
}

inline void expect_axis(const TensorType& type, int axis) {
  if (axis < 0 || axis >= type.rank()) fail("there is no axis {}", axis);
}

/// The type of `source`'s elements after they have moved into `shape`. Scales for each channel do not follow.
inline TensorType moved(const TensorType& source, Shape shape) {
  return {source.data_type, std::move(shape), source.quantization.per_axis() ? Quantization{} : source.quantization};
}

}  // namespace fusecl::ir
