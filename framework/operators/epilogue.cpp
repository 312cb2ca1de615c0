#include "framework/operators/epilogue.h"

#include <algorithm>
#include <cmath>

#include "framework/operators/matrix.h"
#include "graph/api/quantized_steps.h"
#include "utils/data_type.h"
#include "utils/fail.h"

namespace fusecl::operators {
namespace {

Value combine(Binary::Kind kind, const Value& first, const Value& second) {
  switch (kind) {
    case Binary::Kind::add:
      return first + second;
    case Binary::Kind::sub:
      return first - second;
    case Binary::Kind::mul:
      return first * second;
    case Binary::Kind::div:
      return first / second;
    case Binary::Kind::min:
      return minimum(first, second);
    case Binary::Kind::max:
      return maximum(first, second);
    case Binary::Kind::prelu:
      return prelu(first, second);
  }
  fail("{} is no binary operation", static_cast<int>(kind));
}

Plan plan_output_stage(const DeviceInfo& device, const OutputStageDescription& stage) {
  const Shape shape = shape_of(stage.sums);
  expect_type(stage.sums, "sums", DataType::i32);
  if (shape_of(stage.dst) != shape)
    fail("dst: {} has not the shape of the sums, {}", to_string(stage.dst), to_string(stage.sums));
  OperatorGraph graph;
  Value sums = graph.input("sums", plain_layout_of(stage.sums, "sums", shape));
  if (stage.bias) {
    expect_type(*stage.bias, "bias", DataType::i32);
    if (shape_of(*stage.bias) != Shape{1, 1, shape[2]})
      fail("bias: {} is not one row of {}", to_string(*stage.bias), shape[2]);
    sums = sums + graph.input("bias", plain_layout_of(*stage.bias, "bias", shape));
  }
  graph.output("dst", requantize(sums, stage.requantization, stage.dst.data_type),
               plain_layout_of(stage.dst, "dst", shape));
  return graph.plan({device, device.kernel_class});
}

}  // namespace

void expect_type(const Matrix& matrix, std::string_view name, DataType type) {
  if (matrix.data_type != type)
    fail("{}: mixed types: it must be {}, but is {}", name, fusecl::to_string(type), to_string(matrix));
}

Value activate(const Value& x, const Activation& activation) {
  using Kind = Activation::Kind;
  const auto [kind, a, b] = activation;
  if (std::isnan(a) || std::isnan(b)) fail("its parameters must be numbers");
  switch (kind) {
    case Kind::identity:
      return x;
    case Kind::linear:
      return x * a + b;
    case Kind::relu:
      return relu(x);
    case Kind::bounded_relu:
      return clamp(x, 0, a);
    case Kind::lower_upper_bounded_relu:
      return clamp(x, b, a);
    case Kind::leaky_relu:
      return prelu(x, a);
    case Kind::elu:
      return elu(x, a);
    case Kind::soft_relu:
      return softplus(x);
    case Kind::logistic:
      return sigmoid(x);
    case Kind::tanh:
      return tanh(x);
    case Kind::abs:
      return abs(x);
    case Kind::square:
      return square(x);
    case Kind::sqrt:
      return sqrt(x);
    case Kind::hard_swish:
      return hard_swish(x);
    case Kind::silu:
      return silu(x);
    case Kind::gelu:
      return gelu(x);
  }
  fail("{} is no activation", static_cast<int>(kind));
}

Value apply_post_ops(OperatorGraph& graph, Value x, const std::vector<PostOp>& post_ops, DataType type) {
  for (size_t index = 0; index < post_ops.size(); ++index) {
    const std::string name = fmt::format("post-op {}", index);
    if (const auto* binary = std::get_if<Binary>(&post_ops[index])) {
      expect_type(binary->operand, name, type);
      const Value other = graph.input(name, plain_layout_of(binary->operand, name, x.shape()));
      x = binary->result_second ? combine(binary->kind, other, x) : combine(binary->kind, x, other);
    } else {
      x = with_context(name, [&] { return activate(x, std::get<Activation>(post_ops[index])); });
    }
  }
  return x;
}

Value requantize(const Value& sums, const Requantization& requantization, DataType type) {
  if (!is_8_bit_integer(type)) fail("dst: a requantized result is u8 or i8, not {}", fusecl::to_string(type));
  return with_context("requantization", [&] {
    const auto& [factors, zero_point, lowest, highest] = requantization;
    check_zero_point(type, zero_point);
    const int32_t first = lowest_stored(type);
    const int32_t last = first + UINT8_MAX;
    if (std::max(lowest, first) > std::min(highest, last))
      fail("[{}, {}] holds no {}", lowest, highest, fusecl::to_string(type));
    if (factors.size() != 1 && std::ssize(factors) != sums.dim(-1))
      fail("there are {} factors for {} columns", factors.size(), sums.dim(-1));
    for (const auto [multiplier, shift] : factors) {
      if (multiplier < 0) fail("the multiplier {} is negative", multiplier);
      if (shift < -31 || shift > 30) fail("the shift {} is not from -31 to 30", shift);
    }
    // Clamping comes first, so that adding the zero point cannot overflow.
    const Value steps = clamp(quantized::rescale_fixed(sums, factors, {std::ssize(factors)}),
                              std::max(lowest, first) - zero_point, std::min(highest, last) - zero_point);
    return cast(quantized::offset(steps, zero_point), type);
  });
}

Status OutputStage::validate(const Device& device, const OutputStageDescription& description) {
  return status_of([&] { plan_output_stage(device.info(), description); });
}

OutputStage OutputStage::configure(const Device& device, const OutputStageDescription& description) {
  return OutputStage(std::make_unique<State>(plan_output_stage(device.info(), description), device));
}

Event OutputStage::run(const Queue& queue, const Buffer& sums, const Buffer& bias, const Buffer& dst,
                       const std::vector<Event>& after) {
  if (state().has_input("bias")) return state().run(queue, {sums, bias, dst}, after);
  if (bias) fail("bias: the operator was configured without one");
  return state().run(queue, {sums, dst}, after);
}

}  // namespace fusecl::operators
