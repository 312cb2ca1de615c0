#include "graph/fusion/view.h"

#include <algorithm>
#include <bit>

#include "utils/shape.h"

namespace fusecl::ir {
namespace {

Axis strided_axis(int64_t extent, int64_t stride) {
  return {extent, {{extent, stride}}};
}

int64_t places_of(const Axis& axis) {
  int64_t places = 1;
  for (const Mode& mode : axis.modes) places *= mode.size;
  return places;
}

/// Splits regular axes into one axis for each mode, and merges those that continue each other.
Axes coalesce(const Axes& axes) {
  Axes result;
  for (const Axis& axis : axes) {
    if (!axis.regular()) {
      result.push_back(axis);
      continue;
    }
    for (const Mode& mode : axis.modes) {
      if (mode.size == 1) continue;
      int64_t extent = mode.size;
      if (!result.empty() && result.back().regular() && result.back().modes[0].stride == mode.size * mode.stride) {
        extent *= result.back().extent;
        result.pop_back();
      }
      result.push_back(strided_axis(extent, mode.stride));
    }
  }
  return result;
}

}  // namespace

bool Axis::regular() const {
  return !padded() && places_of(*this) == extent;
}

int64_t Axis::offset_of(int64_t index) const {
  int64_t offset = 0;
  index -= begin;
  for (auto mode = modes.rbegin(); mode != modes.rend(); ++mode) {
    offset += index % mode->size * mode->stride;
    index /= mode->size;
  }
  return offset;
}

View View::dense(const Shape& shape) {
  View view{Axes(shape.size())};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    view.axes[axis] = strided_axis(shape[axis], stride);
    stride *= shape[axis];
  }
  return view;
}

Shape View::shape() const {
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(axis.extent);
  return shape;
}

bool View::padded() const {
  return std::ranges::any_of(axes, &Axis::padded);
}

bool View::is_dense() const {
  return coalesce(axes) == coalesce(dense(shape()).axes);
}

int64_t View::offset_of(int64_t index) const {
  int64_t result = offset;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    result += axis->offset_of(index % axis->extent);
    index /= axis->extent;
  }
  return result;
}

View View::transposed(const std::vector<int>& order) const {
  return {permuted(axes, order), offset, fill};
}

View View::broadcast(const Shape& shape) const {
  View result = *this;
  result.axes.insert(result.axes.begin(), shape.size() - axes.size(), Axis{});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (result.axes[axis].extent != shape[axis]) result.axes[axis] = strided_axis(shape[axis], 0);
  }
  return result;
}

View View::with_whole_blocks() const {
  View result = *this;
  for (Axis& axis : result.axes) axis.end = axis.extent = places_of(axis);
  return result;
}

View View::grown(size_t from_back, int64_t extent, double filling) const {
  Pad pad{Shape(axes.size()), Shape(axes.size()), filling};
  const size_t axis = axes.size() - 1 - from_back;
  pad.after[axis] = std::max<int64_t>(extent - axes[axis].extent, 0);
  return with_padding(pad).value();
}

std::optional<std::vector<Axes>> View::partition(const Shape& extents) const {
  Axes left = coalesce(axes);
  std::vector<Axes> parts(extents.size());
  for (size_t part = extents.size(); part-- > 0;) {
    for (int64_t needed = extents[part]; needed > 1;) {
      Axis taken = std::move(left.back());
      left.pop_back();
      if (needed % taken.extent != 0) {
        if (!taken.regular() || taken.extent % needed != 0) return std::nullopt;
        const int64_t stride = taken.modes[0].stride;
        left.push_back(strided_axis(taken.extent / needed, stride * needed));
        taken = strided_axis(needed, stride);
      }
      needed /= taken.extent;
      parts[part].insert(parts[part].begin(), std::move(taken));
    }
  }
  return parts;
}

std::optional<View> View::reshaped(const Shape& shape) const {
  const std::optional<std::vector<Axes>> parts = partition(shape);
  if (!parts) return std::nullopt;
  View result{{}, offset, fill};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Axes& part = (*parts)[axis];
    if (part.size() > 1 && !std::ranges::all_of(part, &Axis::regular)) return std::nullopt;
    Axis merged = part.size() == 1 ? part[0] : Axis{shape[axis]};
    if (part.size() > 1) {
      for (const Axis& piece : part) merged.modes.push_back(piece.modes[0]);
    }
    result.axes.push_back(std::move(merged));
  }
  return result;
}

std::optional<View> View::sliced(const Slice& slice) const {
  View result = *this;
  for (size_t index = 0; index < axes.size(); ++index) {
    Axis& axis = result.axes[index];
    const int64_t extent = slice.shape[index];
    const bool is_prefix = slice.begin[index] == 0 && slice.step[index] == 1;
    if (is_prefix && extent == axis.extent) continue;
    if (axis.padded()) return std::nullopt;
    result.offset += axis.offset_of(slice.begin[index]);
    if (extent == 1) {
      axis = {};
    } else if (axis.modes.size() == 1) {
      axis = strided_axis(extent, axis.modes[0].stride * slice.step[index]);
    } else if (is_prefix) {
      axis.extent = axis.end = extent;
    } else {
      return std::nullopt;
    }
  }
  return result;
}

std::optional<View> View::with_padding(const Pad& pad) const {
  View result = *this;
  for (size_t index = 0; index < axes.size(); ++index) {
    const int64_t added = pad.before[index] + pad.after[index];
    if (added == 0) continue;
    if (padded() && std::bit_cast<uint64_t>(fill) != std::bit_cast<uint64_t>(pad.fill)) return std::nullopt;
    Axis& axis = result.axes[index];
    axis.extent += added;
    axis.begin += pad.before[index];
    axis.end += pad.before[index];
    result.fill = pad.fill;
  }
  return result;
}

bool is_view(const Node& node) {
  return node.is<Reshape, Transpose, Slice, Broadcast, Pad>();
}

std::optional<View> view_through(const Node& node, const View& operand) {
  if (const auto* transpose = node.as<Transpose>()) return operand.transposed(transpose->order);
  if (const auto* slice = node.as<Slice>()) return operand.sliced(*slice);
  if (const auto* pad = node.as<Pad>()) return operand.with_padding(*pad);
  if (node.is<Broadcast>()) return operand.broadcast(node.type.shape);
  return operand.reshaped(node.type.shape);
}

}  // namespace fusecl::ir
