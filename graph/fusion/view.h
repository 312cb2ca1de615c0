// Data movement as addressing: where each element of a tensor lies in a block of memory.
#pragma once

#include <fusecl/tensor.h>

#include <optional>
#include <vector>

#include "graph/ir.h"

namespace fusecl::ir {

/// One digit of an index: `size` places, `stride` elements apart.
struct Mode {
  int64_t size = 1;
  int64_t stride = 0;

  bool operator==(const Mode&) const = default;
};

/// One axis of a view. Index `i` in [begin, end) is `i - begin` written in the mixed radix of `modes`, outermost
/// first; the other indices are padding. Several modes describe a blocked layout or a reshaped transpose.
struct Axis {
  int64_t extent = 1;
  std::vector<Mode> modes{};
  int64_t begin = 0;
  int64_t end = extent;

  bool padded() const { return begin != 0 || end != extent; }
  /// Whether the axis is exactly its modes, so that it can be split and merged.
  bool regular() const;
  /// The offset of `index`, which is not padding.
  int64_t offset_of(int64_t index) const;
  bool operator==(const Axis&) const = default;
};

/// Neighbouring axes that one row-major index runs through.
using Axes = std::vector<Axis>;

struct View {
  Axes axes{};
  int64_t offset = 0;
  /// What padding reads as.
  double fill = 0;

  static View dense(const Shape& shape);

  Shape shape() const;
  bool padded() const;
  /// Whether the elements lie one after another, in row-major order.
  bool is_dense() const;
  /// The offset of the element at a row-major `index`, which is not padding.
  int64_t offset_of(int64_t index) const;

  View transposed(const std::vector<int>& order) const;
  View broadcast(const Shape& shape) const;
  /// Each axis, none of which is padded, grown to all the places of its modes.
  View with_whole_blocks() const;
  /// The axis `from_back` places before the last padded at its end to `extent`, if it is shorter. Any padding that the
  /// view has must be `filling` too.
  View grown(size_t from_back, int64_t extent, double filling) const;
  // Addressing cannot express these three for every view.
  std::optional<View> reshaped(const Shape& shape) const;
  std::optional<View> sliced(const Slice& slice) const;
  std::optional<View> with_padding(const Pad& pad) const;

  /// The fewest axes with the same row-major order, dealt out to indices with the given extents. Unlike `reshaped`,
  /// one index may run through several padded axes.
  std::optional<std::vector<Axes>> partition(const Shape& extents) const;

  bool operator==(const View&) const = default;
};

/// Whether `node` only changes how its one operand is addressed.
bool is_view(const Node& node);
/// The view of `node`, for which `is_view` holds, given that of its operand.
std::optional<View> view_through(const Node& node, const View& operand);

}  // namespace fusecl::ir
