// Normalisation. Statistics are always computed in f32, whatever `stash_type` asks for.
#include "frontends/onnx/operators.h"
#include "graph/api/reductions.h"
#include "graph/api/window.h"
#include "utils/shape.h"

namespace fusecl::onnx {
namespace {

float epsilon_of(const Operation& op) {
  return op.real("epsilon", 1e-5F);
}

Results batch_normalization(const Operation& op) {
  op.ignore({"momentum"});
  if (op.opset() < 7 ? !op.flag("is_test") : op.flag("training_mode") || op.has_further_outputs()) {
    fail<UnsupportedError>("training mode is not supported");
  }
  if (!op.flag("spatial", true)) fail<UnsupportedError>("statistics for each cell are not supported");
  const Value x = op.input(0);
  const auto normalize = [&](const Value& rows) {
    return batch_norm(rows, op.input(3), op.input(4), op.input(1), op.input(2), epsilon_of(op));
  };
  // A list is a batch with one channel.
  if (x.rank() == 1) return reshape(normalize(reshape(x, {x.dim(0), 1})), x.shape());
  return channels_first(normalize(channels_last(x)));
}

/// Standardizes each of `groups` groups of channels in each item, then scales and shifts each channel or each group.
Value normalize_groups(const Operation& op, int64_t groups) {
  const Value x = channels_last(op.input(0));
  const int64_t channels = x.dim(-1);
  if (groups < 1 || channels % groups != 0) fail("{} channels do not divide into {} groups", channels, groups);
  const Value grouped = reshape(x, {x.dim(0), element_count(x.shape(), 1, x.rank() - 1), groups, channels / groups});
  const std::vector<int> axes = groups == channels ? std::vector{1} : std::vector{1, 3};
  const Value normalized = cast(standardize(grouped, axes, epsilon_of(op)), x.data_type());
  return channels_first(
      reshape(normalized * reshape(op.input(1), {groups, -1}) + reshape(op.input(2), {groups, -1}), x.shape()));
}

Results group_normalization(const Operation& op) {
  op.ignore({"stash_type"});
  return normalize_groups(op, op.required<int64_t>("num_groups"));
}

NormOptions norm_options(const Operation& op) {
  op.ignore({"stash_type"});
  return {.axis = op.axis(op.input(0), -1), .epsilon = epsilon_of(op)};
}

Results layer_normalization(const Operation& op) {
  const NormOptions options = norm_options(op);
  Results results = layer_norm(op.input(0), op.input(1), op.optional_input(2), options);
  if (!op.has_further_outputs()) return results;
  const Value x = cast(op.input(0), DataType::f32);
  const ReduceOptions over{axes_from(options.axis, x), true};
  const Value mean = reduce_mean(x, over);
  results.insert(results.end(), {mean, rsqrt(reduce_mean(square(x - mean), over) + options.epsilon)});
  return results;
}

Results rms_normalization(const Operation& op) {
  const Value scale = op.input(1);
  return cast(rms_norm(op.input(0), {}, norm_options(op)), scale.data_type()) * scale;
}

Results lp_normalization(const Operation& op) {
  const Value x = cast(op.input(0), DataType::f32);
  const ReduceOptions along{{op.axis(x, -1)}, true};
  const int64_t order = op.integer("p", 2);
  if (order != 1 && order != 2) fail("p must be 1 or 2");
  const Value norm = order == 1 ? reduce_sum(abs(x), along) : sqrt(reduce_sum(square(x), along));
  return cast(select(equal(norm, 0), 0, x / norm), op.input(0).data_type());
}

Results local_response_normalization(const Operation& op) {
  const auto size = op.required<int64_t>("size");
  if (size < 1) fail("the size must be positive");
  return normalize_local_response(op.input(0), 1,
                                  {.size = size,
                                   .alpha = op.real("alpha", 1e-4F) / static_cast<double>(size),
                                   .beta = op.real("beta", 0.75F),
                                   .bias = op.real("bias", 1)});
}

}  // namespace

OperatorRows normalization_operators() {
  return {
      {"BatchNormalization", batch_normalization},
      {"GroupNormalization", group_normalization},
      {"InstanceNormalization",
       [](const Operation& op) -> Results { return normalize_groups(op, op.input(0).dim(1)); }},
      {"LRN", local_response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LpNormalization", lp_normalization},
      {"RMSNormalization", rms_normalization},
  };
}

}  // namespace fusecl::onnx
