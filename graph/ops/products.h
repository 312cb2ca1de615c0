// Matrix products and sliding windows. Pictures are channels-last: [batch, spatial..., channels].
#pragma once

#include <vector>

#include "graph/ops/common.h"

namespace fusecl::ir {

/// What is subtracted from each side of a product before multiplying. A float side has 0.
///
/// Two floats of one type give that type. Two 8-bit integers give the exact i32 sum. A float left side with 8-bit
/// weights gives the float type. Scales are not applied here: they are element-wise nodes behind the product.
struct ZeroPoints {
  int32_t lhs = 0;
  int32_t rhs = 0;

  bool operator==(const ZeroPoints&) const = default;
};

/// [..., M, K] x [..., K, N] -> [..., M, N]. The leading axes broadcast.
struct MatMul {
  ZeroPoints zero_points{};

  static std::string_view name() { return "matmul"; }
  TensorType infer(Operands operands) const;
  bool operator==(const MatMul&) const = default;
};

/// How a window slides along one spatial axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  /// The distance from the first cell to the last, both included.
  int64_t span() const { return (size - 1) * dilation + 1; }
  bool operator==(const WindowAxis&) const = default;
};

/// One to three spatial axes, outermost first.
using Window = std::vector<WindowAxis>;

/// Operands: the picture, then weights [outputs, window..., channels / groups]. Padding adds nothing to a sum.
/// A depthwise convolution has one group for each channel.
struct Conv {
  Window window;
  int64_t groups = 1;
  ZeroPoints zero_points{};

  static std::string_view name() { return "conv"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Conv&) const = default;
};

/// The maximum or the sum of each window's cells in bounds. A sum has the operand's `accumulator_type`; an average
/// is a sum and an element-wise scale. The maximum of no cells is -infinity, or the lowest integer.
struct Pool {
  enum class Kind : uint8_t { max, sum };
  Kind kind;
  Window window;

  std::string_view name() const { return kind == Kind::max ? "max_pool" : "sum_pool"; }
  TensorType infer(Operands operands) const;
  bool operator==(const Pool&) const = default;
};

/// Separable resampling, which is every kind of resize:
///
///     result[n, y, x, c] = sum over i, j of
///         row_weights[y, i] * column_weights[x, j] * picture[n, rows[y, i], columns[x, j], c]
///
/// Operands: picture, rows, row_weights, columns, column_weights. Indices are i32, and are clamped into the
/// picture. The weights and the result have the picture's `accumulator_type`.
struct Resample {
  static std::string_view name() { return "resample"; }
  static TensorType infer(Operands operands);
  bool operator==(const Resample&) const = default;
};

}  // namespace fusecl::ir
