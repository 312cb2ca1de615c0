// Slices and gathers.
#include <algorithm>

#include "frontends/tflite/operators.h"
#include "graph/api/axes.h"
#include "graph/api/gathers.h"
#include "utils/shape.h"

namespace fusecl::tflite {
namespace {

Results slice_by_size(const Operation& op) {
  Value x = op.input(0);
  const Shape begin = op.integers(1);
  const Shape size = op.integers(2);
  if (std::ssize(begin) != x.rank() || size.size() != begin.size()) fail("it needs a begin and a size for each axis");
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t end = size[axis] == -1 ? x.dim(axis) : begin[axis] + size[axis];
    if (begin[axis] < 0 || end < begin[axis] || end > x.dim(axis)) {
      fail("{} elements from {} on do not fit {}", to_string(size), to_string(begin), to_string(op.input(0).shape()));
    }
    if (end - begin[axis] < x.dim(axis)) x = slice(x, axis, begin[axis], end);
  }
  return x;
}

/// Python's x[a:b:c, ..., None, i]: entry `n` of the lists and bit `n` of the masks describe its `n`th term.
Results strided_slice(const Operation& op) {
  const auto& options = op.options<schema::StridedSliceOptions>();
  Value x = op.input(0);
  const Shape begins = op.integers(1);
  const Shape ends = op.integers(2);
  const Shape steps = op.integers(3);
  const auto terms = std::ssize(begins);
  if (ends.size() != begins.size() || steps.size() != begins.size() || terms > 2 * int64_t{kMaxRank}) {
    fail("it needs a begin, an end and a stride for each axis");
  }
  const auto has = [](int32_t mask, int term) { return (static_cast<uint32_t>(mask) >> term & 1U) != 0; };

  Shape shape;
  int axis = 0;
  for (int term = 0; term < terms; ++term) {
    if (has(options.ellipsis_mask(), term)) {
      int last = x.rank();
      for (int later = term + 1; later < terms; ++later) last -= has(options.new_axis_mask(), later) ? 0 : 1;
      while (axis < last) shape.push_back(x.dim(axis++));
    } else if (has(options.new_axis_mask(), term)) {
      shape.push_back(1);
    } else if (const int64_t size = x.dim(axis); has(options.shrink_axis_mask(), term)) {
      const int64_t index = has(options.begin_mask(), term) ? 0 : begins[term] + (begins[term] < 0 ? size : 0);
      if (index < 0 || index >= size) fail("index {} is outside an axis of {}", begins[term], size);
      x = slice(x, axis++, index, index + 1);
    } else {
      const bool forward = steps[term] > 0;
      const int64_t begin = has(options.begin_mask(), term) ? (forward ? 0 : -1) : begins[term];
      // An offset counts from the first element that is taken.
      const int64_t first =
          std::clamp<int64_t>(begin < 0 ? begin + size : begin, forward ? 0 : -1, forward ? size : size - 1);
      const int64_t given_end = ends[term] + (options.offset() ? first : 0);
      const int64_t end = has(options.end_mask(), term) ? (forward ? size : -size - 1) : given_end;
      if (begin != 0 || end < size || steps[term] != 1) x = slice(x, axis, begin, end, steps[term]);
      shape.push_back(x.dim(axis++));
    }
  }
  shape.insert(shape.end(), x.shape().begin() + axis, x.shape().end());
  return reshape(x, shape);
}

Results reverse(const Operation& op) {
  Value x = op.input(0);
  for (const int axis : op.axes(1, x)) x = reversed(x, axis);
  return x;
}

/// `gather`, which gives floats from an 8-bit table where the operator's output is float.
Value look_up(const Operation& op, size_t table, const Value& indices, int axis) {
  if (is_float(op.output_type().data_type) && is_8_bit_integer(op.weights(table).data_type())) {
    return quantized::gather_dequantized(op.weights(table), indices, axis);
  }
  return gather(op.input(table), indices, axis);
}

Results gather_along_axis(const Operation& op) {
  const auto& options = op.options<schema::GatherOptions>();
  const Value indices = op.input(1);
  const int axis = resolve_axis(options.axis(), op.input(0).shape());
  const int batch_axes = options.batch_dims() + (options.batch_dims() < 0 ? indices.rank() : 0);
  if (batch_axes == 0) return look_up(op, 0, indices, axis);
  return gather_in_batches(op.input(0), indices, axis, batch_axes);
}

Results one_hot(const Operation& op) {
  Shape shape = op.input(0).shape();
  Shape classes(shape.size() + 1, 1);
  const int axis = resolve_axis(op.options<schema::OneHotOptions>().axis(), classes);
  shape.insert(shape.begin() + axis, 1);
  classes[axis] = op.integer(1);
  const Value is_hot = equal(reshape(op.input(0), shape), cast(counting(op.graph(), classes), op.input(0).data_type()));
  return select(is_hot, op.input(2), op.input(3));
}

}  // namespace

Value gather_in_batches(const Value& x, const Value& indices, int axis, int batch_axes) {
  const Shape& data = x.shape();
  if (batch_axes < 0 || batch_axes > std::min(axis, indices.rank()) ||
      !std::equal(data.begin(), data.begin() + batch_axes, indices.shape().begin())) {
    fail("{} and {} do not share {} batch axes", to_string(data), to_string(indices.shape()), batch_axes);
  }

  // Each batch item has indices of its own, so the data becomes one list of rows that they all count into.
  const int rank = static_cast<int>(data.size());
  const int64_t items = element_count(data, 0, batch_axes);
  const Value first_rows =
      counting(x.graph(), {items, element_count(data, batch_axes, axis), 1}) * static_cast<double>(data[axis]);
  const Value own_rows =
      reshape(cast(indices, DataType::i32), {items, 1, element_count(indices.shape(), batch_axes, indices.rank())});
  const Value rows = reshape(x, {element_count(data, 0, axis + 1), element_count(data, axis + 1, rank)});
  Shape shape = data;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin() + batch_axes, indices.shape().end());
  return reshape(gather(rows, first_rows + own_rows), shape);
}

OperatorRows indexing_operators() {
  return {
      {"SLICE", slice_by_size},
      {"STRIDED_SLICE", strided_slice},
      {"REVERSE_V2", reverse},
      {"GATHER", gather_along_axis},
      {"GATHER_ND", [](const Operation& op) -> Results { return gather_by_coordinates(op.input(0), op.input(1)); }},
      {"EMBEDDING_LOOKUP", [](const Operation& op) -> Results { return look_up(op, 1, op.input(0), 0); }},
      {"ONE_HOT", one_hot},
  };
}

}  // namespace fusecl::tflite
