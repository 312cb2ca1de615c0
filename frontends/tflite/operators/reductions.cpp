// Operators that work along whole axes.
#include "graph/api/reductions.h"
#include "frontends/tflite/operators.h"
#include "graph/api/window.h"
#include "utils/shape.h"

namespace fusecl::tflite {
namespace {

using Reduction = Value (*)(const Value&, const ReduceOptions&);

ReduceOptions reduce_options(const Operation& op) {
  // LiteRT takes any axes for a scalar.
  const Value x = op.input(0);
  return {.axes = x.rank() == 0 ? std::vector<int>{} : op.axes(1, x),
          .keep_dims = op.options<schema::ReducerOptions>().keep_dims()};
}

template <Reduction on_reals, Value (*on_8_bits)(const Value&, const ReduceOptions&, const quantized::Output&)>
Results summing(const Operation& op) {
  if (op.is_quantized()) return on_8_bits(op.input(0), reduce_options(op), op.quantized_output());
  return cast(on_reals(op.input(0), reduce_options(op)), op.output_type().data_type);
}

template <Reduction reduction>
Results extreme(const Operation& op) {
  if (op.input(0).data_type() != DataType::boolean) return reduction(op.input_like_output(0), reduce_options(op));
  return cast(reduction(cast(op.input(0), DataType::u8), reduce_options(op)), DataType::boolean);
}

template <Value (*find)(const Value&, int, bool)>
Results position(const Operation& op) {
  const Value x = op.input(0).data_type() == DataType::boolean ? cast(op.input(0), DataType::u8) : op.input(0);
  return cast(find(x, resolve_axis(op.integer(1), x.shape()), false), op.output_type().data_type);
}

Results softmax_with_beta(const Operation& op) {
  const SoftmaxOptions options{.beta = op.options<schema::SoftmaxOptions>().beta()};
  return op.is_quantized() ? quantized::softmax(op.input(0), options, op.quantized_output())
                           : softmax(op.real(0), options);
}

Results l2_normalization(const Operation& op) {
  constexpr double kSmallestNorm = 1e-6;
  const Value x = op.real(0);
  const Value norm = sqrt(reduce_sum(square(x), {.axes = {-1}, .keep_dims = true}));
  return activate(x / maximum(norm, kSmallestNorm), op.options<schema::L2NormOptions>().activation());
}

Results cumulative_sum(const Operation& op) {
  const auto& options = op.options<schema::CumsumOptions>();
  const Value x = op.real(0);
  return cumulative_sum_with(x, resolve_axis(op.integer(1), x.shape()),
                             {.exclusive = options.exclusive(), .backwards = options.reverse()});
}

Results local_response_normalization(const Operation& op) {
  const auto& options = op.options<schema::LocalResponseNormOptions>();
  return normalize_local_response(op.real(0), -1,
                                  {.size = 2 * int64_t{options.radius()} + 1,
                                   .alpha = options.alpha(),
                                   .beta = options.beta(),
                                   .bias = options.bias()});
}

}  // namespace

OperatorRows reduction_operators() {
  return {
      {"MEAN", summing<reduce_mean, quantized::reduce_mean>},
      {"SUM", summing<reduce_sum, quantized::reduce_sum>},
      {"REDUCE_PROD", [](const Operation& op) -> Results { return reduce_product(op.real(0), reduce_options(op)); }},
      {"REDUCE_MAX", extreme<reduce_max>},
      {"REDUCE_MIN", extreme<reduce_min>},
      {"REDUCE_ANY", extreme<reduce_max>},
      {"REDUCE_ALL", extreme<reduce_min>},
      {"ARG_MAX", position<arg_max>},
      {"ARG_MIN", position<arg_min>},
      {"CUMSUM", cumulative_sum},
      {"SOFTMAX", softmax_with_beta},
      {"LOG_SOFTMAX", [](const Operation& op) -> Results { return log_softmax(op.real(0)); }},
      {"L2_NORMALIZATION", l2_normalization},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
  };
}

}  // namespace fusecl::tflite
