#include "kernels/addressing.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace fusecl::kernels {
namespace {

/// Collects the terms of an offset, and the conditions under which it is no padding.
class IndexWriter {
 public:
  /// Adds the part of the offset that `index` decides by running through `axes`.
  void add(const ir::Axes& axes, const std::string& index, bool is_vector) {
    int64_t below = 1;
    for (size_t position = axes.size(); position-- > 0;) {
      const ir::Axis& axis = axes[position];
      std::string place = digit(index, below, position == 0 ? 0 : axis.extent, is_vector);
      below *= axis.extent;
      if (axis.end < axis.extent) require(fmt::format("{} < {}", place, axis.end), is_vector);
      if (axis.begin > 0) {
        require(fmt::format("{} >= {}", place, axis.begin), is_vector);
        place = fmt::format("({} - {})", place, axis.begin);
      }
      add_modes(axis.modes, place, is_vector);
    }
  }

  void require(const std::string& condition, bool is_vector) {
    (is_vector ? vector_conditions_ : conditions_).push_back(condition);
  }

  bool has_conditions() const { return !conditions_.empty() || !vector_conditions_.empty(); }
  std::string offset() const { return terms_.empty() ? "0" : fmt::format("({})", fmt::join(terms_, " + ")); }
  std::string condition() const { return fmt::format("{}", fmt::join(conditions_, " && ")); }

  std::string vector_offset(const std::string& ints) const {
    std::vector<std::string> terms = vector_terms_;
    terms.push_back(fmt::format("({})((int){})", ints, offset()));
    return fmt::format("{}", fmt::join(terms, " + "));
  }
  std::string vector_condition(const std::string& ints) const {
    std::vector<std::string> conditions = vector_conditions_;
    conditions.push_back(fmt::format("({})({})", ints, conditions_.empty() ? "1" : condition()));
    return fmt::format("{}", fmt::join(conditions, " && "));
  }

 private:
  /// index / below % size, where a size of 0 stands for no bound.
  static std::string digit(std::string index, int64_t below, int64_t size, bool is_vector) {
    if (is_vector) {
      // The other way round, NVIDIA's compiler merges neighbouring digits into an instruction that it then rejects.
      if (size > 0) index = fmt::format("({} % {})", index, below * size);
      return below > 1 ? fmt::format("({} / {})", index, below) : index;
    }
    if (below > 1) index = fmt::format("DIV({}, {})", index, below);
    if (size > 0) index = fmt::format("MOD({}, {})", index, size);
    return index;
  }

  void add_modes(const std::vector<ir::Mode>& modes, const std::string& place, bool is_vector) {
    int64_t below = 1;
    for (size_t position = modes.size(); position-- > 0;) {
      const auto [size, stride] = modes[position];
      const std::string term = digit(place, below, position == 0 ? 0 : size, is_vector);
      below *= size;
      if (stride != 0)
        (is_vector ? vector_terms_ : terms_).push_back(stride == 1 ? term : fmt::format("{} * {}", term, stride));
    }
  }

  std::vector<std::string> terms_;
  std::vector<std::string> conditions_;
  std::vector<std::string> vector_terms_;
  std::vector<std::string> vector_conditions_;
};

/// Whether every vector along `axes` stays inside one run of the innermost mode, with padding only at its end.
bool has_even_lanes(const ir::Axes& axes, int width, bool is_unaligned) {
  if (axes.empty() || width == 1) return true;
  const ir::Axis& inner = axes.back();
  if (is_unaligned) return axes.size() == 1 && inner.modes.size() == 1 && !inner.padded();
  if (inner.modes.empty() || inner.begin % width != 0) return false;
  if (inner.modes.size() > 1 && inner.modes.back().size % width != 0) return false;
  return axes.size() == 1 || (inner.extent % width == 0 && inner.end % width == 0);
}

bool strides_are_multiples(const std::vector<ir::Axes>& parts, int width) {
  int exceptions = 0;
  for (const ir::Axes& axes : parts) {
    for (const ir::Axis& axis : axes) {
      exceptions +=
          static_cast<int>(std::ranges::count_if(axis.modes, [&](ir::Mode mode) { return mode.stride % width != 0; }));
    }
  }
  return exceptions == 1;  // The lanes' own stride.
}

size_t lane_axis_of(const Coordinates& at) {
  return std::find_if(at.begin(), at.end() - 1, std::mem_fn(&Coordinate::holds_lanes)) - at.begin();
}

/// Fills in the members on runs, if the innermost mode under the lanes is a few vectors long.
void describe_run(const std::vector<ir::Axes>& parts, const Coordinates& at, size_t lane_axis, int width,
                  Addressing& address) {
  const ir::Axes& axes = parts[lane_axis];
  const ir::Axis& inner = axes.back();
  if (inner.modes.empty()) return;
  const int64_t length = inner.modes.back().size;
  if (length < 2 * int64_t{width}) return;
  IndexWriter writer;
  for (size_t index = 0; index < at.size(); ++index) writer.add(parts[index], at[index].name, false);
  const std::string& along = at[lane_axis].name;
  const std::string place = axes.size() == 1 ? along : fmt::format("MOD({}, {})", along, inner.extent);
  writer.require(fmt::format("{} <= {}", place, inner.end - width), false);
  if (inner.modes.size() > 1)
    writer.require(fmt::format("MOD({} - {}, {}) <= {}", place, inner.begin, length, length - width), false);
  address.run_length = length;
  address.is_in_run = writer.condition();
  address.run_offset = writer.offset();
  address.stride = inner.modes.back().stride;
}

}  // namespace

std::string Addressing::choose_by_count(const std::string& whole, const std::string& partial) const {
  if (tail == 0) return whole;
  return is_whole.empty() ? partial : fmt::format("({} ? {} : {})", is_whole, whole, partial);
}

Addressing address_vector(const ir::View& view, const Coordinates& at, int width) {
  Shape extents;
  for (const Coordinate& coordinate : at) extents.push_back(coordinate.extent);
  const size_t lane_axis = lane_axis_of(at);
  const Coordinate& along = at[lane_axis];
  const std::optional<std::vector<ir::Axes>> parts = view.partition(extents);
  IndexWriter writer;
  Addressing address;

  if (parts && has_even_lanes((*parts)[lane_axis], width, along.is_unaligned)) {
    for (size_t index = 0; index < at.size(); ++index) writer.add((*parts)[index], at[index].name, false);
    const ir::Axes& axes = (*parts)[lane_axis];
    const int64_t end = axes.size() == 1 ? axes[0].end : along.extent;
    address.offset = writer.offset();
    address.condition = writer.condition();
    address.stride = axes.empty() || width == 1 ? 0 : axes.back().modes.back().stride;
    address.is_uniform = address.stride == 0 && std::ranges::none_of(axes, &ir::Axis::padded);
    address.is_aligned =
        !along.is_unaligned && address.stride == 1 && view.offset % width == 0 && strides_are_multiples(*parts, width);
    address.tail = static_cast<int>(end % width);
    if (end >= width) address.is_whole = fmt::format("{} < {}", along.name, end - address.tail);
    return address;
  }

  const std::string lanes = fmt::format("((int){} + LANES_{})", along.name, width);
  std::string row_major = "0";
  for (size_t index = 0; index < at.size(); ++index) {
    const bool is_vector = index == lane_axis;
    if (parts) writer.add((*parts)[index], is_vector ? lanes : at[index].name, is_vector);
    row_major =
        fmt::format("({} * {} + {})", row_major, at[index].extent, is_vector ? lanes : "(int)" + at[index].name);
  }
  // Where the view's axes cut across the coordinates, it is addressed by the row-major index.
  if (!parts) writer.add(view.axes, row_major, true);
  if (along.extent % width != 0) writer.require(fmt::format("{} < {}", lanes, along.extent), true);
  const std::string ints = stored_name(DataType::i32, width);
  address.is_scattered = true;
  address.has_all_lanes = !writer.has_conditions();
  address.offset = writer.vector_offset(ints);
  address.condition = writer.vector_condition(ints);
  if (parts) describe_run(*parts, at, lane_axis, width, address);
  return address;
}

std::optional<Coordinates> upper_half(const ir::View& view, const Coordinates& at, int width) {
  constexpr int kShortest = 4;
  Coordinates upper = at;
  Coordinate& along = upper[lane_axis_of(at)];
  if (width <= kShortest || along.extent % width != 0) return std::nullopt;
  const Addressing shortest = address_vector(view, at, kShortest);
  if (shortest.is_scattered || shortest.stride != 1) return std::nullopt;
  along.name = fmt::format("({} + {})", along.name, width / 2);
  return upper;
}

}  // namespace fusecl::kernels
