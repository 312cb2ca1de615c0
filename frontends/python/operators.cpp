// The operators of ops.h and quantized.h, with their options as keywords.
#include <fusecl/quantized.h>
#include <nanobind/stl/function.h>

#include "frontends/python/operands.h"

namespace fusecl::python {
namespace {

using PaddingChoice = Choice<Padding, "'valid', 'same'">;
using CoordinatesChoice = Choice<ResizeCoordinates, "'half_pixel', 'align_corners', 'asymmetric'">;

// A quantized operator is its float namesake with one more argument. So each function here that defines a family
// takes a pack `Output`, which is empty or `quantized::Output`.
template <class Output>
constexpr auto kOutputArgument = "output"_a;
template <class Output>
constexpr nb::kw_only kKeywordsFollow{};

Shape spatial(const Sizes& sizes, const Value& x) {
  return for_each_axis(sizes, x.rank() - 2);
}

template <class... Output>
void def_conv(nb::module_& module, const char* name,
              Value (*convolve)(const Value&, const Value&, const Value&, const ConvOptions&, const Output&...),
              const char* doc) {
  module.def(
      name,
      [convolve](const Value& x, const ValueLike& weights, const ValueLike& bias, const Sizes& stride,
                 const Sizes& dilation, const PaddingChoice& padding, const Sizes& pad_before, const Sizes& pad_after,
                 int64_t groups, const Output&... output) {
        return convolve(
            x, beside(x, weights), beside(x, bias),
            {spatial(stride, x), spatial(dilation, x), *padding, spatial(pad_before, x), spatial(pad_after, x), groups},
            output...);
      },
      "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "dilation"_a = 1, "padding"_a = "valid",
      "pad_before"_a = nb::tuple(), "pad_after"_a = nb::tuple(), "groups"_a = 1, kOutputArgument<Output>..., doc);
}

template <class... Output>
void def_conv_transpose(nb::module_& module, Value (*convolve)(const Value&, const Value&, const Value&,
                                                               const ConvTransposeOptions&, const Output&...)) {
  module.def(
      "conv_transpose",
      [convolve](const Value& x, const ValueLike& weights, const ValueLike& bias, const Sizes& stride,
                 const Sizes& dilation, const PaddingChoice& padding, const Sizes& pad_before, const Sizes& pad_after,
                 const Sizes& output_padding, const Sizes& output_size, int64_t groups, const Output&... output) {
        return convolve(x, beside(x, weights), beside(x, bias),
                        {spatial(stride, x), spatial(dilation, x), *padding, spatial(pad_before, x),
                         spatial(pad_after, x), spatial(output_padding, x), spatial(output_size, x), groups},
                        output...);
      },
      "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "dilation"_a = 1, "padding"_a = "valid",
      "pad_before"_a = nb::tuple(), "pad_after"_a = nb::tuple(), "output_padding"_a = nb::tuple(),
      "output_size"_a = nb::tuple(), "groups"_a = 1, kOutputArgument<Output>...,
      "A transposed convolution, with its operands laid out as for `conv`.");
}

template <class... Output>
void def_fully_connected(nb::module_& module,
                         Value (*multiply)(const Value&, const Value&, const Value&, const Output&...)) {
  module.def(
      "fully_connected",
      [multiply](const Value& x, const ValueLike& weights, const ValueLike& bias, const Output&... output) {
        return multiply(x, beside(x, weights), beside(x, bias), output...);
      },
      "x"_a, "weights"_a, "bias"_a = nb::none(), kKeywordsFollow<Output>..., kOutputArgument<Output>...,
      "`weights` are [outputs, inputs].");
}

template <class... Output>
void def_on_two_values(nb::module_& module, const char* name,
                       Value (*combine)(const Value&, const Value&, const Output&...)) {
  module.def(
      name,
      [combine](const ValueLike& a, const ValueLike& b, const Output&... output) {
        const Value first = first_value({a, b});
        return combine(beside(first, a), beside(first, b), output...);
      },
      "a"_a, "b"_a, kOutputArgument<Output>...);
}

template <class... Output>
void def_pool(nb::module_& module, const char* name,
              Value (*pool)(const Value&, const PoolOptions&, const Output&...)) {
  module.def(
      name,
      [pool](const Value& x, const Sizes& window, const Sizes& stride, const Sizes& dilation,
             const PaddingChoice& padding, const Sizes& pad_before, const Sizes& pad_after, const Output&... output) {
        return pool(x,
                    {spatial(window, x), spatial(stride, x), spatial(dilation, x), *padding, spatial(pad_before, x),
                     spatial(pad_after, x)},
                    output...);
      },
      "x"_a, "window"_a, nb::kw_only(), "stride"_a = 1, "dilation"_a = 1, "padding"_a = "valid",
      "pad_before"_a = nb::tuple(), "pad_after"_a = nb::tuple(), kOutputArgument<Output>...,
      "Pools the cells in bounds of [batch, spatial..., channels].");
}

template <class... Output>
void def_reduction(nb::module_& module, const char* name,
                   Value (*reduce)(const Value&, const ReduceOptions&, const Output&...)) {
  module.def(
      name,
      [reduce](const Value& x, const Axes& axis, bool keepdims, const Output&... output) {
        return reduce(x, reduce_options(x, axis, keepdims), output...);
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false, kOutputArgument<Output>...);
}

template <class... Output>
void def_softmax(nb::module_& module, const char* name,
                 Value (*normalize)(const Value&, const SoftmaxOptions&, const Output&...)) {
  module.def(
      name,
      [normalize](const Value& x, int axis, float beta, const Output&... output) {
        return normalize(x, {axis, beta}, output...);
      },
      "x"_a, "axis"_a = -1, nb::kw_only(), "beta"_a = 1.0, kOutputArgument<Output>...);
}

void def_resize(nb::module_& module, const char* name,
                Value (*resize)(const Value&, int64_t, int64_t, ResizeCoordinates)) {
  module.def(
      name,
      [resize](const Value& x, int64_t height, int64_t width, const CoordinatesChoice& coordinates) {
        return resize(x, height, width, *coordinates);
      },
      "x"_a, "height"_a, "width"_a, nb::kw_only(), "coordinates"_a = "half_pixel",
      "Resizes [batch, height, width, channels].");
}

void def_gather(nb::module_& module, const char* name, Value (*take)(const Value&, const Value&, int),
                const char* doc) {
  module.def(
      name,
      [take](const ValueLike& x, const ValueLike& indices, int axis) {
        const Value first = first_value({x, indices});
        return take(in_graph_of(first, x), in_graph_of(first, indices), axis);
      },
      "x"_a, "indices"_a, "axis"_a = 0, doc);
}

constexpr const char* kConvDoc =
    "`x` is [batch, spatial..., channels], and `weights` are [outputs, window..., channels / groups].";
constexpr const char* kDepthwiseDoc = "`weights` are [1, height, width, channels * multiplier].";

void add_products_and_pools(nb::module_& module) {
  def_on_two_values<>(module, "matmul", matmul);
  def_fully_connected<>(module, fully_connected);
  def_conv<>(module, "conv", conv, kConvDoc);
  def_conv<>(module, "conv2d", conv2d, kConvDoc);
  def_conv<>(module, "depthwise_conv2d", depthwise_conv2d, kDepthwiseDoc);
  def_conv_transpose<>(module, conv_transpose);
  def_pool<>(module, "max_pool", max_pool);
  def_pool<>(module, "average_pool", average_pool);
  def_resize(module, "resize_bilinear", resize_bilinear);
  def_resize(module, "resize_nearest", resize_nearest);
}

void add_along_axes(nb::module_& module) {
  def_softmax<>(module, "softmax", softmax);
  def_softmax<>(module, "log_softmax", log_softmax);
  def_reduction<>(module, "reduce_sum", reduce_sum);
  def_reduction<>(module, "reduce_mean", reduce_mean);
  def_reduction<>(module, "reduce_product", reduce_product);
  def_reduction<>(module, "reduce_max", reduce_max);
  def_reduction<>(module, "reduce_min", reduce_min);
  module
      .def(
          "batch_norm",
          [](const Value& x, const ValueLike& mean, const ValueLike& variance, const ValueLike& scale,
             const ValueLike& offset, float epsilon) {
            return batch_norm(x, beside(x, mean), beside(x, variance), beside(x, scale), beside(x, offset), epsilon);
          },
          "x"_a, "mean"_a, "variance"_a, "scale"_a, "offset"_a, nb::kw_only(), "epsilon"_a = 1e-5)
      .def(
          "layer_norm",
          [](const Value& x, const ValueLike& scale, const ValueLike& offset, int axis, float epsilon) {
            return layer_norm(x, beside(x, scale), beside(x, offset), {axis, epsilon});
          },
          "x"_a, "scale"_a = nb::none(), "offset"_a = nb::none(), nb::kw_only(), "axis"_a = -1, "epsilon"_a = 1e-5,
          "The statistics cover `axis` and all axes after it.")
      .def(
          "rms_norm",
          [](const Value& x, const ValueLike& scale, int axis, float epsilon) {
            return rms_norm(x, beside(x, scale), {axis, epsilon});
          },
          "x"_a, "scale"_a = nb::none(), nb::kw_only(), "axis"_a = -1, "epsilon"_a = 1e-5)
      .def("arg_max", &arg_max, "x"_a, "axis"_a, nb::kw_only(), "keepdims"_a = false)
      .def("arg_min", &arg_min, "x"_a, "axis"_a, nb::kw_only(), "keepdims"_a = false)
      .def("cumulative_sum", &cumulative_sum, "x"_a, "axis"_a)
      .def("top_k", &top_k, "x"_a, "count"_a, "The indices of the largest floats along the last axis, largest first.")
      .def(
          "non_max_suppression",
          [](const Value& scores, const ValueLike& boxes, int64_t count, float lowest_score, float max_overlap) {
            return non_max_suppression(scores, beside(scores, boxes), {count, lowest_score, max_overlap});
          },
          "scores"_a, "boxes"_a, nb::kw_only(), "count"_a = 100, "lowest_score"_a = 0.0, "max_overlap"_a = 0.5,
          "`top_k` of `scores` [batch, lists, N] among `boxes` [batch, N, 4] that do not overlap.");
}

void add_elementwise(nb::module_& module) {
  const std::pair<const char*, Value (*)(const Value&)> unary[] = {{"abs", abs},
                                                                   {"square", square},
                                                                   {"sqrt", sqrt},
                                                                   {"rsqrt", rsqrt},
                                                                   {"exp", exp},
                                                                   {"log", log},
                                                                   {"sin", sin},
                                                                   {"cos", cos},
                                                                   {"erf", erf},
                                                                   {"floor", floor},
                                                                   {"ceil", ceil},
                                                                   {"round", round},
                                                                   {"logical_not", logical_not},
                                                                   {"relu", relu},
                                                                   {"relu6", relu6},
                                                                   {"softplus", softplus},
                                                                   {"sigmoid", sigmoid},
                                                                   {"tanh", tanh},
                                                                   {"hard_swish", hard_swish},
                                                                   {"silu", silu},
                                                                   {"gelu", gelu},
                                                                   {"gelu_tanh", gelu_tanh}};
  for (const auto& [name, function] : unary) module.def(name, function, "x"_a);

  const std::pair<const char*, BinaryOperator> binary[] = {{"floor_divide", floor_divide},
                                                           {"minimum", minimum},
                                                           {"maximum", maximum},
                                                           {"pow", pow},
                                                           {"equal", equal},
                                                           {"not_equal", not_equal},
                                                           {"less", less},
                                                           {"less_equal", less_equal},
                                                           {"greater", greater},
                                                           {"greater_equal", greater_equal}};
  for (const auto& row : binary) {
    module.def(
        row.first, [function = row.second](const ValueLike& a, const ValueLike& b) { return apply(function, a, b); },
        "a"_a, "b"_a);
  }
  def_on_two_values<>(module, "logical_and", logical_and);
  def_on_two_values<>(module, "logical_or", logical_or);

  module
      .def(
          "select",
          [](const ValueLike& condition, const ValueLike& if_true, const ValueLike& if_false) {
            const Value first = first_value({if_true, if_false, condition});
            // Between two numbers, the first one's own type decides.
            const bool has_value = nb::isinstance<Value>(if_true) || nb::isinstance<Value>(if_false);
            const Value like = has_value ? first : in_graph_of(first, PyLong_Check(if_true.ptr()) ? if_false : if_true);
            return select(in_graph_of(first, condition), to_operand(like, if_true).beside(like),
                          to_operand(like, if_false));
          },
          "condition"_a, "if_true"_a, "if_false"_a, "As numpy.where.")
      .def(
          "cast", [](const Value& x, const DTypeLike& dtype) { return cast(x, to_data_type(dtype)); }, "x"_a, "dtype"_a)
      .def("clamp", &clamp, "x"_a, "lowest"_a, "highest"_a)
      .def(
          "prelu", [](const Value& x, const ValueLike& slope) { return prelu(x, to_operand(x, slope)); }, "x"_a,
          "slope"_a)
      .def("elu", &elu, "x"_a, "alpha"_a = 1.0)
      .def("hard_sigmoid", &hard_sigmoid, "x"_a, "alpha"_a = 1.0 / 6, "beta"_a = 0.5);
}

void add_movement(nb::module_& module) {
  def_gather(module, "gather", gather, "As numpy.take, but an index that is out of range is clamped.");
  def_gather(module, "gather_elements", gather_elements, "As numpy.take_along_axis.");
  module.def("reshape", &reshape, "x"_a, "shape"_a)
      .def("flatten", &flatten, "x"_a, "[batch, ...] -> [batch, everything else].")
      .def("transpose", &transpose, "x"_a, "order"_a)
      .def("broadcast_to", &broadcast_to, "x"_a, "shape"_a)
      .def("tile", &tile, "x"_a, "repeats"_a)
      .def("depth_to_space", &depth_to_space, "x"_a, "block"_a)
      .def("space_to_depth", &space_to_depth, "x"_a, "block"_a)
      .def(
          "pad",
          [](const Value& x, const Sizes& before, const Sizes& after,
             const Choice<PadMode, "'constant', 'reflect', 'symmetric', 'edge', 'wrap'">& mode, double value) {
            return pad(x, {for_each_axis(before, x.rank()), for_each_axis(after, x.rank()), *mode, value});
          },
          "x"_a, "before"_a, "after"_a, nb::kw_only(), "mode"_a = "constant", "value"_a = 0.0)
      .def(
          "concatenate",
          [](const std::vector<ValueLike>& parts, int axis) {
            const Value first = first_value(parts);
            std::vector<Value> values(parts.size());
            std::ranges::transform(parts, values.begin(), [&](const ValueLike& part) { return beside(first, part); });
            return concatenate(values, axis);
          },
          "parts"_a, "axis"_a = 0)
      .def(
          "constant_value",
          [](const Value& x) {
            const std::optional<Tensor> tensor = constant_value(x);
            return tensor ? std::optional(to_array(tensor->clone())) : std::nullopt;
          },
          "x"_a, "The elements of `x`, if it depends on constants alone.");
}

void add_quantized(nb::module_ module) {
  using quantized::Output;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  nb::class_<Output>(module, "Output", "How a result is stored. `lowest` and `highest` are real numbers that clamp it.")
      .def(
          "__init__",
          [](Output* self, float scale, int32_t zero_point, const DTypeLike& dtype, double lowest, double highest) {
            new (self) Output{to_data_type(dtype), scale, zero_point, lowest, highest};
          },
          "scale"_a, "zero_point"_a = 0, "dtype"_a = "int8", nb::kw_only(), "lowest"_a.sig("...") = -kInfinity,
          "highest"_a.sig("...") = kInfinity);

  module.def("quantize", &quantized::quantize, "x"_a, "output"_a)
      .def("dequantize", &quantized::dequantize, "x"_a)
      .def("tabulate", &quantized::tabulate, "x"_a, "function"_a, "output"_a,
           "Any element-wise `function` of floats, as a table of its 256 results.");
  def_gather(module, "gather_dequantized", quantized::gather_dequantized, "Gathers from a table that stays in 8 bits.");
  def_on_two_values<Output>(module, "matmul", quantized::matmul);
  def_on_two_values<Output>(module, "add", quantized::add);
  def_on_two_values<Output>(module, "subtract", quantized::subtract);
  def_on_two_values<Output>(module, "multiply", quantized::multiply);
  def_fully_connected<Output>(module, quantized::fully_connected);
  def_conv<Output>(module, "conv", quantized::conv, kConvDoc);
  def_conv<Output>(module, "depthwise_conv2d", quantized::depthwise_conv2d, kDepthwiseDoc);
  def_conv_transpose<Output>(module, quantized::conv_transpose);
  def_pool<Output>(module, "average_pool", quantized::average_pool);
  def_reduction<Output>(module, "reduce_sum", quantized::reduce_sum);
  def_reduction<Output>(module, "reduce_mean", quantized::reduce_mean);
  def_softmax<Output>(module, "softmax", quantized::softmax);
  def_resize(module, "resize_bilinear", quantized::resize_bilinear);
}

}  // namespace

void add_operators(nb::module_& module) {
  add_products_and_pools(module);
  add_along_axes(module);
  add_elementwise(module);
  add_movement(module);
  add_quantized(module.def_submodule("quantized", "Operators on 8-bit tensors that stand for real numbers."));
}

}  // namespace fusecl::python
