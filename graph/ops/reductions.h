// Operators that work along whole axes.
#pragma once

#include "graph/ops/common.h"

namespace fusecl::ir {

/// Reduces `axis_count` neighbouring axes from `axis` on, each to a size of 1. Sums and products have the operand's
/// `accumulator_type`. max and min pass NaN on; over no elements they give the type's lowest and highest value.
struct Reduce {
  enum class Kind : uint8_t { sum, product, max, min };
  Kind kind;
  int axis = 0;
  int axis_count = 1;

  std::string_view name() const;
  TensorType infer(Operands operands) const;
  bool operator==(const Reduce&) const = default;
};

/// softmax(beta * x) along `axis`, or its logarithm.
struct Softmax {
  int axis = 0;
  float beta = 1;
  bool log = false;

  std::string_view name() const { return log ? "log_softmax" : "softmax"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Softmax&) const = default;
};

}  // namespace fusecl::ir
