// Operators that move elements without computing on them.
#pragma once

#include <vector>

#include "graph/ops/common.h"

namespace fusecl::ir {

struct Reshape {
  Shape shape;

  static std::string_view name() { return "reshape"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Reshape&) const = default;
};

/// Axis `i` of the result is axis `order[i]` of the operand.
struct Transpose {
  std::vector<int> order;

  static std::string_view name() { return "transpose"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Transpose&) const = default;
};

/// Along each axis, `shape` elements from `begin` on, `step` apart. A step may be negative.
struct Slice {
  Shape begin;
  Shape step;
  Shape shape;

  static std::string_view name() { return "slice"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Slice&) const = default;
};

struct Broadcast {
  Shape shape;

  static std::string_view name() { return "broadcast"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Broadcast&) const = default;
};

/// Surrounds the operand with the stored value `fill`.
struct Pad {
  Shape before;
  Shape after;
  double fill = 0;

  static std::string_view name() { return "pad"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Pad&) const = default;
};

/// Joins operands of one type and quantization.
struct Concat {
  int axis = 0;

  static std::string_view name() { return "concat"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Concat&) const = default;
};

/// Operands: data, then i32 or i64 indices, whose shape replaces `axis`. A negative index counts from the back,
/// and one that is still out of range is clamped. With data of rank 1 this is a table look-up, which fuses.
struct Gather {
  int axis = 0;

  static std::string_view name() { return "gather"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Gather&) const = default;
};

}  // namespace fusecl::ir
