// The operators that pick, join and pad elements.
#include <algorithm>
#include <numeric>

#include "frontends/onnx/operators.h"
#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/api/gathers.h"
#include "graph/limits.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::onnx {
namespace {

/// The axes that an optional list names, by default the first `count`.
std::vector<int> axes_or_first(const std::optional<Shape>& listed, size_t count, const Value& x) {
  Shape first(count);
  std::iota(first.begin(), first.end(), 0);
  if (listed && listed->size() != count) fail("the axes {} need {} entries", to_string(*listed), count);
  return resolve_axes(listed.value_or(first), x.rank());
}

Results take_slice(const Operation& op) {
  Value x = op.input(0);
  const Shape starts = op.list("starts", 1).value_or(Shape{});
  const Shape ends = op.list("ends", 2).value_or(Shape{});
  const std::vector<int> axes = axes_or_first(op.list("axes", 3), starts.size(), x);
  const Shape steps = op.optional_input(4) ? op.integers(4) : Shape(starts.size(), 1);
  if (ends.size() != starts.size() || steps.size() != starts.size())
    fail("the starts, ends and steps differ in number");
  for (size_t at = 0; at < axes.size(); ++at) {
    // Unlike Python's, a start before the axis is its first element even when going backwards.
    x = slice(x, axes[at], std::max(starts[at], -x.dim(axes[at])), ends[at], steps[at]);
  }
  return x;
}

Results split(const Operation& op) {
  const Value x = op.input(0);
  const int axis = op.axis(x, 0);
  const auto count = static_cast<int64_t>(op.output_count());
  const std::optional<Shape> sizes = op.list("split", 1);
  if (op.integer("num_outputs", count) != count || (sizes && std::ssize(*sizes) != count))
    fail("it has {} outputs", count);
  if (sizes) return split_along(x, axis, *sizes);
  // The last parts take what is left.
  Shape even(count);
  int64_t left = x.dim(axis);
  for (int64_t& size : even) {
    size = std::min(ceil_div(x.dim(axis), count), left);
    left -= size;
  }
  return split_along(x, axis, even);
}

Results concat(const Operation& op) {
  std::vector<Value> parts = op.inputs();
  // PyTorch lets a tensor of shape [0] join any others.
  std::erase_if(parts, [](const Value& part) { return part.shape() == Shape{0}; });
  if (parts.empty()) parts = {op.input(0)};
  return concatenate(parts, resolve_axis(op.required<int64_t>("axis"), parts[0].shape()));
}

/// PyTorch writes `x[a:b] = y` this way. With constant indices it is a gather from the old slices and the new.
Results scatter_by_coordinates(const Operation& op) {
  op.choice("reduction", {"none"});
  const Value x = op.input(0);
  const Shape coordinates = to_integers(op.constant(1));
  const int64_t indexed = op.input(1).dim(-1);
  if (indexed < 1 || indexed > x.rank()) fail("{} coordinates cannot index {}", indexed, to_string(x.shape()));
  const int64_t rows = element_count(x.shape(), 0, static_cast<int>(indexed));
  const int64_t columns = element_count(x.shape(), static_cast<int>(indexed), x.rank());
  const int64_t updates = std::ssize(coordinates) / indexed;
  const Value slices = concatenate({reshape(x, {rows, columns}), reshape(op.input(2), {updates, columns})}, 0);
  std::vector<int32_t> sources(computed_count("a table of positions", rows));
  std::iota(sources.begin(), sources.end(), 0);
  for (int64_t update = 0; update < updates; ++update) {
    int64_t row = 0;
    for (int axis = 0; axis < indexed; ++axis) {
      const int64_t index = coordinates[update * indexed + axis];
      if (index < -x.dim(axis) || index >= x.dim(axis)) fail("the index {} is outside {}", index, to_string(x.shape()));
      row = row * x.dim(axis) + (index < 0 ? index + x.dim(axis) : index);
    }
    sources[row] = static_cast<int32_t>(rows + update);
  }
  return reshape(gather(slices, table_constant(op.graph(), Tensor({rows}, sources))), x.shape());
}

Results pad_edges(const Operation& op) {
  Value x = op.input(0);
  const Shape pads = op.list("pads", 1).value_or(Shape{});
  const std::optional<Shape> listed = op.list("axes", 3);
  const std::vector<int> axes = axes_or_first(listed, listed ? listed->size() : x.rank(), x);
  if (pads.size() != 2 * axes.size()) fail("the pads {} need {} entries", to_string(pads), 2 * axes.size());
  PadOptions options{.before = Shape(x.rank()), .after = Shape(x.rank()), .value = op.real("value", 0)};
  for (size_t at = 0; at < axes.size(); ++at) {
    const int axis = axes[at];
    const int64_t before = pads[at];
    const int64_t after = pads[at + axes.size()];
    const int64_t size = x.dim(axis);
    if (std::min(before, after) < -kMaxElements || std::max(before, after) > kMaxElements ||
        size + before + after < 0) {
      fail("the pads {} do not fit {}", to_string(pads), to_string(x.shape()));
    }
    // A negative pad crops. What it crops past the tensor comes off the other side's padding.
    x = slice(x, axis, std::max<int64_t>(-before, 0), std::clamp<int64_t>(size + after, 0, size));
    options.before[axis] = std::clamp<int64_t>(before, 0, size + before + after);
    options.after[axis] = std::clamp<int64_t>(after, 0, size + before + after);
  }
  const std::string_view mode = op.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "reflect") options.mode = PadMode::reflect;
  if (mode == "edge") options.mode = PadMode::edge;
  if (mode == "wrap") options.mode = PadMode::wrap;

  const Value fill = op.optional_input(2);
  if (!fill || fill.type().size() == 0 || options.mode != PadMode::constant) return pad(x, options);
  if (const std::optional<Tensor> known = constant_value(fill)) {
    options.value = only_element(*known);
    return pad(x, options);
  }
  const Value inside = pad(broadcast_to(op.graph().scalar(1, DataType::boolean), x.shape()), options);
  return select(inside, pad(x, options), reshape(fill, {}));
}

Results triangle(const Operation& op) {
  const Value x = op.input(0);
  const Value above_diagonal = cast(positions_along(x, -1) - positions_along(x, -2), DataType::i64);
  const Value shift = op.optional_input(1) ? reshape(op.input(1), {}) : op.graph().scalar(0, DataType::i64);
  return select(op.flag("upper", true) ? greater_equal(above_diagonal, shift) : less_equal(above_diagonal, shift), x,
                0);
}

}  // namespace

OperatorRows indexing_operators() {
  return {
      {"Concat", concat},
      {"Gather",
       [](const Operation& op) -> Results { return gather(op.input(0), op.input(1), op.axis(op.input(0), 0)); }},
      {"GatherElements",
       [](const Operation& op) -> Results {
         return gather_elements(op.input(0), op.input(1), op.axis(op.input(0), 0));
       }},
      {"GatherND",
       [](const Operation& op) -> Results {
         return gather_by_coordinates(op.input(0), op.input(1), op.integer("batch_dims", 0));
       }},
      {"Pad", pad_edges},
      {"ScatterND", scatter_by_coordinates},
      {"Slice", take_slice},
      {"Split", split},
      {"Trilu", triangle},
  };
}

}  // namespace fusecl::onnx
