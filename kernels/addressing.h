// From a view and a kernel's coordinates to index expressions in OpenCL C.
#pragma once

#include <optional>
#include <string>

#include "kernels/kernel.h"

namespace fusecl::kernels {

/// Where the lanes of one vector lie, relative to the view's offset.
struct Addressing {
  /// If so, `offset` and `condition` are vectors of int, and the members from `stride` on do not apply.
  bool is_scattered = false;
  std::string offset;
  /// Whether the elements exist and are not padding. Empty where they always do.
  std::string condition;

  /// Whether a scattered vector's `condition` holds in every lane.
  bool has_all_lanes = false;
  /// Where scattered vectors mostly lie in one run all the same: its length, whether this one does, and if so the
  /// offset of its first lane. `stride` then applies.
  int64_t run_length = 0;
  std::string is_in_run;
  std::string run_offset;

  /// The distance between lanes.
  int64_t stride = 0;
  /// Whether one element stands in every lane, even in those past the coordinate's extent.
  bool is_uniform = false;
  /// Whether the lanes are neighbours, from a multiple of the width on.
  bool is_aligned = false;
  /// The lanes in use in the last vector of a row, if it is not whole.
  int tail = 0;
  /// Whether this vector is whole. Empty if none is.
  std::string is_whole;

  /// An expression that takes `whole` or `partial`, whichever suits this vector.
  std::string choose_by_count(const std::string& whole, const std::string& partial) const;
};

Addressing address_vector(const ir::View& view, const Coordinates& at, int width);

/// For a scattered vector that consists of shorter ones, as a row of blocks does: the coordinates of its upper half.
std::optional<Coordinates> upper_half(const ir::View& view, const Coordinates& at, int width);

}  // namespace fusecl::kernels
