#include "graph/api/reductions.h"

#include <algorithm>

#include "graph/api/append.h"
#include "graph/api/axes.h"
#include "graph/api/gathers.h"
#include "utils/data_type.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

using Kind = ir::Reduce::Kind;

/// One `Reduce` for each run of neighbouring axes. The result keeps its rank, and has the accumulator's type.
Value reduce_runs(Kind kind, Value x, const std::vector<int>& axes) {
  const std::vector<bool> mask = axis_mask(x, axes);
  for (int end = x.rank(); end > 0; --end) {
    int begin = end;
    while (begin > 0 && mask[begin - 1]) --begin;
    if (begin < end) x = append(ir::Reduce{kind, begin, end - begin}, {x});
    end = begin;
  }
  return x;
}

Value drop_axes(const Value& reduced, const ReduceOptions& options) {
  return options.keep_dims ? reduced : without_axes(reduced, options.axes);
}

Value reduce(Kind kind, const Value& x, const ReduceOptions& options) {
  return compose(ir::Reduce{kind}.name(), {x}, [&] {
    const Value reduced = reduce_runs(kind, x, options.axes);
    return drop_axes(is_float(x.data_type()) ? cast(reduced, x.data_type()) : reduced, options);
  });
}

Value arg_extreme(Kind kind, const Value& x, int axis, bool keep_dims) {
  if (x.dim(axis) == 0) fail("axis {} is empty", axis);
  const Value is_extreme = equal(x, reduce_runs(kind, x, {axis}));
  const Value candidates = select(is_extreme, positions_along(x, axis), static_cast<double>(x.dim(axis) - 1));
  return reduce_min(candidates, {{axis}, keep_dims});
}

Value divide_by_root_mean_square(const Value& x, const std::vector<int>& axes, float epsilon) {
  return x * rsqrt(reduce_mean(square(x), {axes, true}) + epsilon);
}

/// normalized * scale + offset, in the type of `x`.
Value scale_and_shift(const Value& normalized, const Value& x, const Value& scale, const Value& offset) {
  Value result = cast(normalized, x.data_type());
  if (scale) result = result * scale;
  if (offset) result = result + offset;
  if (result.shape() != x.shape()) fail("the scale and the offset must broadcast to the input");
  return result;
}

/// Along the middle axis of [outer, length, inner]. A long axis is cut into blocks, which are summed side by side and
/// round less, and each block then gets the total of those before it.
Value running_sums(const Value& x) {
  constexpr int64_t kBlock = 256;
  if (x.dim(1) <= kBlock) return append(ir::RunningSum{1}, {x});
  const int64_t blocks = ceil_div(x.dim(1), kBlock);
  const Value whole = pad(x, {{0, 0, 0}, {0, blocks * kBlock - x.dim(1), 0}});
  const Value within = append(ir::RunningSum{2}, {reshape(whole, {x.dim(0), blocks, kBlock, x.dim(2)})});
  const Value totals = reshape(slice(within, 2, kBlock - 1, kBlock), {x.dim(0), blocks, x.dim(2)});
  const Value before = pad(running_sums(slice(totals, 1, 0, blocks - 1)), {{0, 1, 0}, {0, 0, 0}});
  const Value sums = within + reshape(before, {x.dim(0), blocks, 1, x.dim(2)});
  return slice(reshape(sums, whole.shape()), 1, 0, x.dim(1));
}

}  // namespace

std::vector<int> axes_from(int first, const Value& x) {
  std::vector<int> axes = all_axes(x.rank());
  axes.erase(axes.begin(), axes.begin() + resolve_axis(first, x.shape()));
  return axes;
}

Value standardize(const Value& x, const std::vector<int>& axes, float epsilon) {
  expect_float(x);
  const Value wide = cast(x, DataType::f32);
  return divide_by_root_mean_square(wide - reduce_mean(wide, {axes, true}), axes, epsilon);
}

Value batch_norm(const Value& x, const Value& mean, const Value& variance, const Value& scale, const Value& offset,
                 float epsilon) {
  return compose("batch_norm", {x, mean, variance, scale, offset}, [&] {
    expect_float(x);
    const auto wide = [&](const Value& parameter) {
      if (parameter.shape() != Shape{x.dim(-1)}) fail("each parameter must be [{}]", x.dim(-1));
      return cast(parameter, DataType::f32);
    };
    const Value factor = wide(scale) * rsqrt(wide(variance) + epsilon);
    const Value shift = wide(offset) - wide(mean) * factor;
    return scale_and_shift(x, x, cast(factor, x.data_type()), cast(shift, x.data_type()));
  });
}

Value layer_norm(const Value& x, const Value& scale, const Value& offset, const NormOptions& options) {
  return compose("layer_norm", {x, scale, offset}, [&] {
    return scale_and_shift(standardize(x, axes_from(options.axis, x), options.epsilon), x, scale, offset);
  });
}

Value rms_norm(const Value& x, const Value& scale, const NormOptions& options) {
  return compose("rms_norm", {x, scale}, [&] {
    expect_float(x);
    const Value wide = cast(x, DataType::f32);
    return scale_and_shift(divide_by_root_mean_square(wide, axes_from(options.axis, x), options.epsilon), x, scale, {});
  });
}

Value softmax(const Value& x, const SoftmaxOptions& options) {
  return compose("softmax", {x}, [&] {
    return append(ir::Softmax{resolve_axis(options.axis, x.shape()), options.beta}, {x});
  });
}

Value log_softmax(const Value& x, const SoftmaxOptions& options) {
  return compose("log_softmax", {x}, [&] {
    return append(ir::Softmax{resolve_axis(options.axis, x.shape()), options.beta, true}, {x});
  });
}

Value reduce_sum(const Value& x, const ReduceOptions& options) {
  return reduce(Kind::sum, x, options);
}

Value reduce_mean(const Value& x, const ReduceOptions& options) {
  return compose("reduce_mean", {x}, [&] {
    const Value sum = reduce_runs(Kind::sum, x, options.axes);
    const auto count =
        static_cast<double>(x.type().size()) / static_cast<double>(std::max<int64_t>(sum.type().size(), 1));
    return drop_axes(cast_like(is_float(x.data_type()) ? sum * (1 / count) : sum / count, x.type()), options);
  });
}

Value reduce_product(const Value& x, const ReduceOptions& options) {
  return reduce(Kind::product, x, options);
}

Value reduce_max(const Value& x, const ReduceOptions& options) {
  return reduce(Kind::max, x, options);
}

Value reduce_min(const Value& x, const ReduceOptions& options) {
  return reduce(Kind::min, x, options);
}

Value cumulative_sum(const Value& x, int axis) {
  return compose("cumulative_sum", {x}, [&] {
    const int along = resolve_axis(axis, x.shape());
    const Value terms = cast(x, accumulator_type(x.data_type()));
    if (terms.type().size() == 0) return is_float(x.data_type()) ? x : terms;
    const Value sums =
        reshape(running_sums(reshape(terms, {element_count(x.shape(), 0, along), x.dim(along), -1})), x.shape());
    return is_float(x.data_type()) ? cast(sums, x.data_type()) : sums;
  });
}

Value cumulative_sum_with(Value x, int axis, const CumulativeOptions& options) {
  if (options.backwards) x = reversed(x, axis);
  if (options.exclusive) {
    PadOptions one_zero{Shape(x.rank()), Shape(x.rank())};
    one_zero.before[resolve_axis(axis, x.shape())] = 1;
    x = slice(pad(x, one_zero), axis, 0, -1);
  }
  x = cumulative_sum(x, axis);
  return options.backwards ? reversed(x, axis) : x;
}

Value arg_max(const Value& x, int axis, bool keep_dims) {
  return compose("arg_max", {x}, [&] { return arg_extreme(Kind::max, x, axis, keep_dims); });
}

Value arg_min(const Value& x, int axis, bool keep_dims) {
  return compose("arg_min", {x}, [&] { return arg_extreme(Kind::min, x, axis, keep_dims); });
}

}  // namespace fusecl
