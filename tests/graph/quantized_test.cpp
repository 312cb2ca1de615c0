// The quantized graph API against real arithmetic. The comparison with LiteRT is in tests/peers/.
#include <fusecl/fusecl.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/device_check.h"
#include "tests/support/plans.h"

namespace fusecl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Quantized : public testing::Test {
 protected:
  Value random(Shape shape, Quantization quantization, DataType type = DataType::i8) {
    return graph_.constant(random_tensor({type, std::move(shape), std::move(quantization)}, ++seed_));
  }

  /// `stored` must be the nearest step to `real`, but for the two roundings, and mostly unclamped.
  static void expect_nearest(const Value& stored, const Value& real) {
    const Tensor got = constant_value(stored).value().dequantized();
    const Tensor want = constant_value(real).value();
    ASSERT_EQ(got.shape(), want.shape());
    double worst = 0;
    for (int64_t index = 0; index < got.size(); ++index)
      worst = std::max(worst, std::abs(got.at(index) - want.at(index)));
    EXPECT_THAT(worst / stored.type().quantization.scales[0], testing::AllOf(testing::Gt(0.1), testing::Le(0.76)));
  }

  Graph graph_;
  uint32_t seed_ = 0;
  const Value x_ = random({2, 5, 6, 3}, {{0.02F}, {-7}});
  const Value real_x_ = quantized::dequantize(x_);
};

TEST_F(Quantized, Products) {
  const Value weights = random({2, 3, 2, 3}, {{0.004F, 0.007F}, {0, 0}});
  const Value real_weights = quantized::dequantize(weights);
  const quantized::Output output{.scale = 0.08F, .zero_point = 5};
  expect_nearest(quantized::conv(x_, weights, {}, {.padding = Padding::same}, output),
                 conv(real_x_, real_weights, {}, {.padding = Padding::same}));
  expect_nearest(quantized::conv_transpose(x_, weights, {}, {.stride = {2, 3}}, output),
                 conv_transpose(real_x_, real_weights, {}, {.stride = {2, 3}}));
  const Value unsigned_rhs = random({3, 4}, {{0.01F}, {120}}, DataType::u8);
  expect_nearest(quantized::matmul(x_, unsigned_rhs, output), matmul(real_x_, quantized::dequantize(unsigned_rhs)));
}

TEST_F(Quantized, Elementwise) {
  const Value y = random({6, 1}, {{0.013F}, {130}}, DataType::u8);
  const Value real_y = quantized::dequantize(y);
  const quantized::Output output{.data_type = DataType::u8, .scale = 0.043F, .zero_point = 128};
  expect_nearest(quantized::subtract(y, x_, output), real_y - real_x_);
  expect_nearest(quantized::multiply(x_, y, output), real_x_ * real_y);
  expect_nearest(quantized::add(x_, y, {.scale = 0.025F, .zero_point = -100, .lowest = 0, .highest = 2}),
                 clamp(real_x_ + real_y, 0, 2));
  expect_nearest(quantized::tabulate(x_, hard_swish, output), hard_swish(real_x_));
  expect_nearest(quantized::quantize(x_, output), real_x_);
}

TEST_F(Quantized, AlongAxes) {
  const quantized::Output output{.scale = 0.03F, .zero_point = 11};
  const PoolOptions window{.window = {3, 2}, .padding = Padding::same};
  expect_nearest(quantized::average_pool(x_, window, output), average_pool(real_x_, window));
  expect_nearest(quantized::reduce_mean(x_, {.axes = {1}}, output), reduce_mean(real_x_, {.axes = {1}}));
  expect_nearest(quantized::resize_bilinear(x_, 10, 24), resize_bilinear(real_x_, 10, 24));
  for (const float beta : {1.5F, -1.5F}) {
    expect_nearest(quantized::softmax(x_, {.axis = 1, .beta = beta}, {.scale = 1.0F / 255, .zero_point = -128}),
                   softmax(real_x_, {.axis = 1, .beta = beta}));
  }
}

TEST_F(Quantized, AnAverageRoundsTiesAwayFromZero) {
  const Tensor cells({1, 3, 6}, std::vector<int8_t>{1, 2, 3, 4, 5, 6, -1, -2, -3, -4, -5, -6, 0, 0, 0, 1, 1, 0});
  const Value rows = reshape(graph_.constant(cells.with_quantization({{1}, {0}})), {3, 6, 1});
  const Tensor means = constant_value(quantized::average_pool(rows, {.window = {6}}, {})).value();
  EXPECT_THAT(elements(means), ElementsAre(4, -4, 0));
}

TEST_F(Quantized, WeightsWithAZeroPointForEachChannelStayEightBit) {
  const Value weights = random({2, 3}, {{0.004F, 0.007F}, {-20, 31}});
  graph_.output("y", fully_connected(graph_.input("x", {4, 3}), weights));
  EXPECT_THAT(weight_types(graph_), ElementsAre(DataType::i8));
}

TEST_F(Quantized, AResidualBlockIsOneKernel) {
  Graph graph;
  const Tensor weights = random_tensor({DataType::i8, {16, 3, 3, 16}}, 1).with_quantization({{0.002F}, {0}});
  const Tensor bias({16}, std::vector<int32_t>{-900, 0, 40, 7000, 1, -1, 300, -5000, 2, 9, -70, 0, 800, 5, -3, 60});
  const Value x = graph.input("image", {1, 32, 32, 16}, DataType::i8, {.scales = {0.02F}, .zero_points = {-3}});
  Value y = quantized::conv(x, graph.constant(weights), graph.constant(bias), {.padding = Padding::same},
                            {.scale = 0.05F, .zero_point = 4});
  y = quantized::add(x, y, {.scale = 6.0F / 255, .zero_point = -128, .lowest = 0, .highest = 6});
  graph.output("features", quantized::tabulate(y, hard_swish, {.scale = 6.0F / 255, .zero_point = -128}));
  const ValidationReport report = validate(graph, test_device());
  EXPECT_EQ(report.groups.size(), 1);
  EXPECT_EQ(report.outputs.at(0).against_reference.error, 0);
}

TEST_F(Quantized, MistakesAreNamed) {
  const auto says = [](const char* text) { return ThrowsMessage<Error>(HasSubstr(text)); };
  EXPECT_THAT([&] { quantized::add(x_, real_x_, {}); }, says("quantized::add(i8[2, 5, 6, 3], f32[2, 5, 6, 3])"));
  EXPECT_THAT([&] { quantized::multiply(x_, x_, {.scale = 0}); }, says("scale"));
  EXPECT_THAT([&] { quantized::quantize(real_x_, {.zero_point = 200}); }, says("200 is no zero point for i8"));
  EXPECT_THAT([&] { quantized::quantize(x_, {.data_type = DataType::i32}); }, says("i8 or u8"));
  EXPECT_THAT(
      [&] {
        quantized::fully_connected(x_, random({2, 3}, {{1, 2, 3}, {0, 0, 0}, 1}), {}, {});
      },
      says("along their outputs"));
}

}  // namespace
}  // namespace fusecl
