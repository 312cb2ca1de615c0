// Constants, arithmetic on shapes, and the operators that only rearrange elements.
#include <algorithm>
#include <cmath>

#include "frontends/onnx/operators.h"
#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/limits.h"
#include "utils/data_type.h"
#include "utils/shape.h"

namespace fusecl::onnx {
namespace {

template <class T>
Value list_constant(const Operation& op, const std::vector<T>& values) {
  return op.graph().constant(Tensor({std::ssize(values)}, values));
}

Results constant(const Operation& op) {
  if (const auto value = op.optional<float>("value_float")) return op.graph().scalar(*value);
  if (const auto value = op.optional<int64_t>("value_int")) return op.graph().constant(Tensor({}, Shape{*value}));
  if (const auto values = op.optional<std::vector<float>>("value_floats")) return list_constant(op, *values);
  if (const auto values = op.optional<Shape>("value_ints")) return list_constant(op, *values);
  const std::optional<Tensor> tensor = op.optional<Tensor>("value");
  if (!tensor) fail<UnsupportedError>("only dense numbers are supported");
  return op.graph().constant(*tensor);
}

Results constant_of_shape(const Operation& op) {
  const Tensor value = op.optional<Tensor>("value").value_or(Tensor(TensorType{}));
  return broadcast_to(op.graph().constant(value.reshaped({})), op.integers(0));
}

Results shape(const Operation& op) {
  const Shape& sizes = op.input(0).shape();
  const Value all = list_constant(op, sizes);
  return slice(all, 0, op.integer("start", 0), op.integer("end", std::ssize(sizes)));
}

Results range(const Operation& op) {
  op.ignore({"stash_type"});
  const double start = only_element(op.shape_input(0));
  const double limit = only_element(op.shape_input(1));
  const double delta = only_element(op.shape_input(2));
  if (delta == 0) fail("the step must not be 0");
  const int64_t count = std::max<int64_t>(from_double<int64_t>(std::ceil((limit - start) / delta)), 0);
  Tensor values({op.input(0).data_type(), {computed_count("a range", count)}});
  for (int64_t index = 0; index < count; ++index) values.set(index, start + static_cast<double>(index) * delta);
  return table_constant(op.graph(), values);
}

Results branch(const Operation& op) {
  op.ignore({"then_branch", "else_branch"});
  return op.call(only_element(op.constant(0)) != 0 ? "then_branch" : "else_branch");
}

Results reshape_to(const Operation& op) {
  const Value x = op.input(0);
  Shape sizes = op.integers(1);
  const bool zero_copies = !op.flag("allowzero");
  for (int axis = 0; zero_copies && axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] == 0) sizes[axis] = x.dim(axis);
  }
  return reshape(x, sizes);
}

Results flatten_at(const Operation& op) {
  const Value x = op.input(0);
  const int axis = op.integer("axis", 1) == x.rank() ? x.rank() : op.axis(x, 1);
  return reshape(x, {element_count(x.shape(), 0, axis), element_count(x.shape(), axis, x.rank())});
}

Results squeeze(const Operation& op) {
  const Value x = op.input(0);
  return squeezed(x, resolve_axes(op.list("axes", 1).value_or(Shape{}), x.rank()));
}

Results unsqueeze(const Operation& op) {
  const Value x = op.input(0);
  const Shape listed = op.list("axes", 1).value_or(Shape{});
  if (listed.size() > kMaxRank) fail<UnsupportedError>("a tensor has at most {} dimensions", kMaxRank);
  std::vector<int> axes = resolve_axes(listed, x.rank() + static_cast<int>(listed.size()));
  std::ranges::sort(axes);
  Shape sizes = x.shape();
  for (const int axis : axes) sizes.insert(sizes.begin() + axis, 1);
  return reshape(x, sizes);
}

Results permute(const Operation& op) {
  const Value x = op.input(0);
  if (const std::optional<Shape> order = op.optional<Shape>("perm"))
    return transpose(x, resolve_axes(*order, x.rank()));
  std::vector<int> reversed = all_axes(x.rank());
  std::ranges::reverse(reversed);
  return transpose(x, reversed);
}

Results expand(const Operation& op) {
  const Value x = op.input(0);
  const Shape wanted = op.integers(1);
  return broadcast_to(x, broadcast_shapes(x.shape(), wanted).value_or(wanted));
}

/// Reorders the channels of `x` from [first, second] to [second, first].
Value regroup_channels(const Value& x, int64_t first, int64_t second) {
  const Value split = reshape(x, {x.dim(0), x.dim(1), x.dim(2), first, second});
  return reshape(transpose(split, {0, 1, 2, 4, 3}), x.shape());
}

Results unfold_blocks(const Operation& op) {
  const auto block = op.required<int64_t>("blocksize");
  const Value x = channels_last(op.input(0));
  const Value unfolded = depth_to_space(x, block);
  if (op.choice("mode", {"DCR", "CRD"}) == "DCR") return channels_first(unfolded);
  const Value blocks = reshape(x, {x.dim(0), x.dim(1), x.dim(2), unfolded.dim(3), block, block});
  return channels_first(reshape(transpose(blocks, {0, 1, 4, 2, 5, 3}), unfolded.shape()));
}

Results fold_blocks(const Operation& op) {
  const auto block = op.required<int64_t>("blocksize");
  const Value x = channels_last(op.input(0));
  const Value folded = space_to_depth(x, block);
  return channels_first(op.choice("mode", {"DCR", "CRD"}) == "DCR" ? folded
                                                                   : regroup_channels(folded, block * block, x.dim(3)));
}

}  // namespace

OperatorRows shape_operators() {
  return {
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", unfold_blocks},
      {"Expand", expand},
      {"Flatten", flatten_at},
      {"If", branch},
      {"Range", range},
      {"Reshape", reshape_to},
      {"Shape", shape},
      {"Size",
       [](const Operation& op) -> Results {
         return op.graph().constant(Tensor({}, Shape{op.input(0).type().size()}));
       }},
      {"SpaceToDepth", fold_blocks},
      {"Squeeze", squeeze},
      {"Tile", [](const Operation& op) -> Results { return tile(op.input(0), op.integers(1)); }},
      {"Transpose", permute},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace fusecl::onnx
