// Operators that work along whole axes.
#pragma once

#include "graph/ops/common.h"

namespace fusecl::ir {

/// A reduction's operand seen as [outer, length, inner], with `length` reduced.
struct RowShape {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  bool operator==(const RowShape&) const = default;
};

/// Reduces `axis_count` neighbouring axes from `axis` on, each to a size of 1. Sums and products have the operand's
/// `accumulator_type`. max and min pass NaN on; over no elements they give the type's lowest and highest value.
struct Reduce {
  enum class Kind : uint8_t { sum, product, max, min };
  Kind kind;
  int axis = 0;
  int axis_count = 1;

  std::string_view name() const;
  TensorType infer(Operands operands) const;
  RowShape rows_of(const Shape& operand) const;
  /// The element that leaves a total as it is. For integers, an infinity stands for the end of their range.
  double identity() const;
  bool operator==(const Reduce&) const = default;
};

/// Each element plus those before it along `axis`, in the operand's `accumulator_type`.
struct RunningSum {
  int axis = 0;

  static std::string_view name() { return "running_sum"; }
  TensorType infer(Operands operands) const;
  bool operator==(const RunningSum&) const = default;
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
