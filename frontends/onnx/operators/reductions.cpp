// The operators that work along whole axes.
#include <cmath>
#include <limits>

#include "frontends/onnx/operators.h"
#include "graph/api/axes.h"
#include "graph/api/reductions.h"
#include "utils/shape.h"

namespace fusecl::onnx {
namespace {

using Reduction = Value (*)(const Value&, const ReduceOptions&);

template <Reduction reduction>
Results reduce(const Operation& op) {
  const Value x = op.input(0);
  ReduceOptions options{resolve_axes(op.list("axes", 1).value_or(Shape{}), x.rank()), op.flag("keepdims", true)};
  if (!op.flag("noop_with_empty_axes") && options.axes.empty()) options.axes = all_axes(x.rank());
  Value wide = x;
  if (x.data_type() == DataType::f16) wide = cast(x, DataType::f32);
  if (x.data_type() == DataType::boolean) wide = cast(x, DataType::i32);
  const Value reduced = reduction(wide, options);
  return x.data_type() == DataType::boolean ? greater(reduced, 0) : cast(reduced, x.data_type());
}

Value sum_of_magnitudes(const Value& x, const ReduceOptions& options) {
  return reduce_sum(abs(x), options);
}

Value sum_of_squares(const Value& x, const ReduceOptions& options) {
  return reduce_sum(square(x), options);
}

Value length(const Value& x, const ReduceOptions& options) {
  return sqrt(sum_of_squares(cast(x, DataType::f32), options));
}

Value log_of_sum(const Value& x, const ReduceOptions& options) {
  return log(reduce_sum(cast(x, DataType::f32), options));
}

Value log_of_sum_of_exponentials(const Value& x, const ReduceOptions& options) {
  const Value real = cast(x, DataType::f32);
  const Value largest = reduce_max(real, {options.axes, true});
  const Value shift = select(less(abs(largest), HUGE_VAL), largest, 0);
  const Value logarithm = log_of_sum(exp(real - shift), options);
  return logarithm + reshape(shift, logarithm.shape());
}

template <Reduction reduction>
Results global_pool(const Operation& op) {
  const Value x = channels_last(op.input(0));
  ReduceOptions options{.keep_dims = true};
  for (int axis = 1; axis + 1 < x.rank(); ++axis) options.axes.push_back(axis);
  return channels_first(reduction(x, options));
}

template <Value (*find)(const Value&, int, bool)>
Results position_of(const Operation& op) {
  const Value x = op.input(0);
  const int axis = op.axis(x, 0);
  const bool keep_dims = op.flag("keepdims", true);
  const auto last = static_cast<double>(x.dim(axis) - 1);
  return cast(op.flag("select_last_index") ? last - find(reversed(x, axis), axis, keep_dims) : find(x, axis, keep_dims),
              DataType::i64);
}

template <Value (*normalize)(const Value&, const SoftmaxOptions&)>
Results softmax_along(const Operation& op) {
  const Value x = op.input(0);
  if (op.opset() >= 13) return normalize(x, {.axis = op.axis(x, -1)});
  // It used to cover the axis and all after it.
  const int axis = op.axis(x, 1);
  Shape rows(x.shape().begin(), x.shape().begin() + axis);
  rows.push_back(element_count(x.shape(), axis, x.rank()));
  return reshape(normalize(reshape(x, rows), {}), x.shape());
}

Results largest_elements(const Operation& op) {
  op.ignore({"sorted"});  // Without it, any order will do.
  const Value x = op.input(0);
  const Shape count = op.opset() < 10 ? Shape{op.required<int64_t>("k")} : op.integers(1);
  if (count.size() != 1) fail("K must be one number");
  const int axis = op.axis(x, -1);
  if (count[0] > x.dim(axis)) fail("axis {} of {} does not have {} elements", axis, to_string(x.shape()), count[0]);
  if (!is_float(x.data_type()) && !is_8_bit_integer(x.data_type()))
    fail<UnsupportedError>("{} is not supported", to_string(x.data_type()));
  // NaN counts as the largest number. `top_k` passes over it and over -infinity, so neither may reach it.
  const Value real = cast(x, DataType::f32);
  const Value ordered = select(equal(real, real), real, HUGE_VAL);
  const Value keys = maximum(op.flag("largest", true) ? ordered : -ordered, std::numeric_limits<float>::lowest());
  const Value indices = swap_axes(top_k(swap_axes(keys, axis, -1), count[0]), axis, -1);
  return std::vector{gather_elements(x, indices, axis), cast(indices, DataType::i64)};
}

Results running_sum(const Operation& op) {
  const Value x = op.input(0);
  const int axis = resolve_axis(static_cast<int64_t>(only_element(op.constant(1).converted(DataType::i32))), x.shape());
  return cumulative_sum_with(x, axis, {.exclusive = op.flag("exclusive"), .backwards = op.flag("reverse")});
}

}  // namespace

OperatorRows reduction_operators() {
  return {
      {"ArgMax", position_of<arg_max>},
      {"ArgMin", position_of<arg_min>},
      {"CumSum", running_sum},
      {"GlobalAveragePool", global_pool<reduce_mean>},
      {"GlobalMaxPool", global_pool<reduce_max>},
      {"LogSoftmax", softmax_along<log_softmax>},
      {"ReduceL1", reduce<sum_of_magnitudes>},
      {"ReduceL2", reduce<length>},
      {"ReduceLogSum", reduce<log_of_sum>},
      {"ReduceLogSumExp", reduce<log_of_sum_of_exponentials>},
      {"ReduceMax", reduce<reduce_max>},
      {"ReduceMean", reduce<reduce_mean>},
      {"ReduceMin", reduce<reduce_min>},
      {"ReduceProd", reduce<reduce_product>},
      {"ReduceSum", reduce<reduce_sum>},
      {"ReduceSumSquare", reduce<sum_of_squares>},
      {"Softmax", softmax_along<softmax>},
      {"TopK", largest_elements},
  };
}

}  // namespace fusecl::onnx
