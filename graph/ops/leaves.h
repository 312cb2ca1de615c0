// The nodes without operands.
#pragma once

#include "graph/ops/common.h"

namespace fusecl::ir {

struct Input {
  TensorType type;

  static std::string_view name() { return "input"; }
  TensorType infer(Operands operands) const {
    expect_count(operands, 0);
    return type;
  }
};

struct Constant {
  Tensor tensor;
  /// Whether it was worked out from a few numbers, as a range is. Only weights raise the limit on folding.
  bool is_table = false;

  static std::string_view name() { return "constant"; }
  TensorType infer(Operands operands) const {
    expect_count(operands, 0);
    return tensor.type();
  }
};

}  // namespace fusecl::ir
