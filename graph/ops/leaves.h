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

  static std::string_view name() { return "constant"; }
  TensorType infer(Operands operands) const {
    expect_count(operands, 0);
    return tensor.type();
  }
};

}  // namespace fusecl::ir
