// The graph API through the reference, against results worked out from the definitions.
#include <cmath>
#include <numeric>

#include "graph/api/append.h"
#include "graph/api/arithmetic.h"
#include "tests/support/checks.h"

namespace fusecl {
namespace {

using testing::ElementsAre;

/// Builds on constants, so that any value can be evaluated at once.
class Operators : public testing::Test {
 protected:
  template <class T = float>
  Value tensor(const Shape& shape, const std::vector<std::type_identity_t<T>>& values,
               const Quantization& quantization = {}) {
    return graph_.constant(Tensor(shape, values).with_quantization(quantization));
  }

  template <class T = float>
  Value list(const std::vector<std::type_identity_t<T>>& values) {
    return tensor<T>({std::ssize(values)}, values);
  }

  /// 1, 2, 3, ...
  Value counting(const Shape& shape) {
    std::vector<float> values(element_count(shape));
    std::iota(values.begin(), values.end(), 1.0F);
    return tensor(shape, values);
  }

  Graph graph_;
};

TEST_F(Operators, MatmulBroadcastsItsBatches) {
  EXPECT_THAT(elements(matmul(counting({2, 1, 2}), counting({2, 2}))), are({7, 10, 15, 22}));
  EXPECT_THAT(elements(matmul(counting({1, 2}), counting({2, 2, 1}))), are({5, 11}));
  EXPECT_THAT(elements(fully_connected(list({1, -1}), counting({3, 2}), list({10, 20, 30}))), are({9, 19, 29}));
}

TEST_F(Operators, SumsAccumulateInDouble) {
  EXPECT_THAT(elements(matmul(tensor({1, 3}, {1e8, 1, -1e8}), tensor({3, 1}, {1, 1, 1}))), are({1}));
  const Value tens = graph_.constant(Tensor::filled({DataType::f16, {1, 112, 112, 1}}, 10));
  EXPECT_THAT(elements(reduce_mean(tens, {{1, 2}})), are({10}));
  EXPECT_THAT(elements(average_pool(tens, {.window = {112, 112}})), are({10}));
  EXPECT_EQ(reduce_mean(tens, {{1, 2}}).data_type(), DataType::f16);
}

TEST_F(Operators, ConvolutionPadsStridesAndDilates) {
  const Value row = counting({1, 5, 1});
  const Value taps = tensor({1, 2, 1}, {1, 10});
  EXPECT_THAT(elements(conv(row, taps)), are({21, 32, 43, 54}));
  EXPECT_THAT(elements(conv(row, taps, {}, {.stride = {2}, .padding = Padding::same})), are({21, 43, 5}));
  EXPECT_THAT(elements(conv(row, taps, {}, {.dilation = {3}, .padding = Padding::same})), are({30, 41, 52, 3, 4}));
  EXPECT_THAT(elements(conv2d(counting({1, 2, 2, 1}), counting({1, 2, 2, 1}), list({100}), {.pad_before = {1, 0}})),
              are({111, 130}));
}

TEST_F(Operators, GroupsSeeOnlyTheirOwnChannels) {
  EXPECT_THAT(elements(conv(counting({1, 1, 4}), counting({2, 1, 2}), {}, {.groups = 2})), are({5, 25}));
  EXPECT_THAT(elements(depthwise_conv2d(counting({1, 1, 2, 2}), counting({1, 1, 2, 4}))), are({16, 20, 34, 40}));
}

TEST_F(Operators, EightBitProductsTakeOffZeroPointsAndScale) {
  const Value weights = tensor<int8_t>({2, 2}, {2, 3, 4, 5}, {{0.5F, 2}, {1, 1}, 0});
  EXPECT_THAT(elements(fully_connected(tensor({1, 2}, {1, 10}), weights)), are({10.5, 86}));
  // Here the scales lie along the summed axis.
  EXPECT_THAT(elements(matmul(tensor({1, 2}, {1, 10}), weights)), are({60.5, 81}));
  const Value bytes = tensor<uint8_t>({1, 1, 1}, {130}, {{1}, {128}});
  const Value sums = conv(bytes, tensor<int8_t>({1, 2, 1}, {7, -3}, {{1}, {-1}}), {}, {.pad_before = {1}});
  EXPECT_EQ(sums.data_type(), DataType::i32);
  EXPECT_THAT(elements(sums), are({-4}));
}

TEST_F(Operators, TransposedConvolutionEqualsScattering) {
  for (int variant = 0; variant < 3 * 4 * 3 * 3; ++variant) {
    const int64_t stride = 1 + variant % 3;
    const int64_t size = 1 + variant / 3 % 4;
    const int64_t dilation = 1 + variant / 12 % 3;
    const int64_t crop = variant / 36 * 2;
    const Value result = conv_transpose(counting({1, 6, 2}), counting({4, size, 1}), counting({4}),
                                        {.stride = {stride},
                                         .dilation = {dilation},
                                         .pad_before = {crop},
                                         .pad_after = {1},
                                         .output_padding = {variant % 5},
                                         .groups = 2});
    const int64_t cells = 5 * stride + (size - 1) * dilation - crop + variant % 5;
    std::vector<double> expected(cells * 4);
    for (int64_t output = 0; output < 4; ++output) {
      for (int64_t cell = 0; cell < cells; ++cell) expected[cell * 4 + output] = static_cast<double>(output + 1);
      for (int64_t term = 0; term < 6 * size; ++term) {
        const auto [input, tap] = std::div(term, size);
        const int64_t cell = input * stride + tap * dilation - crop;
        if (cell < 0 || cell >= cells) continue;
        const int64_t group = output / 2;
        expected[cell * 4 + output] += static_cast<double>((input * 2 + group + 1) * (output * size + tap + 1));
      }
    }
    EXPECT_THAT(elements(result), are(expected)) << "variant " << variant;
  }
}

TEST_F(Operators, TransposedConvolutionWithSamePaddingAndEightBitWeights) {
  const Value weights = tensor<int8_t>({2, 3, 1}, {2, 3, 4, 2, 2, 2}, {{1, 10}, {1, 1}, 0});
  EXPECT_THAT(elements(conv_transpose(counting({1, 2, 1}), weights, {}, {.stride = {2}, .padding = Padding::same})),
              are({1, 10, 2, 10, 5, 30, 4, 20}));
  EXPECT_THAT(elements(conv_transpose(counting({1, 2, 1}), weights, {},
                                      {.stride = {2}, .padding = Padding::same, .output_size = {3}})),
              are({2, 10, 5, 30, 4, 20}));
}

TEST_F(Operators, PoolsCountOnlyCellsInBounds) {
  const Value x = -counting({1, 2, 3, 1});
  const PoolOptions options{.window = {2, 2}, .padding = Padding::same};
  EXPECT_THAT(elements(max_pool(x, options)), are({-1, -2, -3, -4, -5, -6}));
  EXPECT_THAT(elements(average_pool(x, options)), are({-3, -4, -4.5, -4.5, -5.5, -6}));
  EXPECT_THAT(elements(average_pool(counting({1, 4, 1}), {.window = {2}, .dilation = {2}, .pad_before = {1}})),
              are({2, 2, 3}));
}

TEST_F(Operators, AWindowCostsOnlyItsCellsInBounds) {
  // Counting every cell, these 6,000 results would be past the limit on computed constants.
  constexpr int64_t kTall = (1 << 28) - 1;
  const Value largest = max_pool(broadcast_to(counting({1, 3, 3, 1}), {1000, 3, 3, 1}),
                                 {.window = {kTall, 2}, .pad_before = {kTall - 1, 0}});
  EXPECT_THAT(elements(slice(largest, 0, 999, 1000)), are({2, 3, 5, 6, 8, 9}));
  // The first window ends before the picture, the second steps over it, and the last starts behind it.
  const ConvOptions sparse{.stride = {2}, .dilation = {3}, .pad_before = {4}, .pad_after = {5}};
  EXPECT_THAT(elements(conv(counting({1, 1, 1}), tensor({1, 2, 1}, {2, 10}), {}, sparse)), are({0, 0, 2, 0}));
}

TEST_F(Operators, ResizesPlaceTheirCells) {
  using enum ResizeCoordinates;
  const Value x = tensor({1, 1, 2, 1}, {0, 12});
  EXPECT_THAT(elements(resize_bilinear(x, 1, 4, half_pixel)), are({0, 3, 9, 12}));
  EXPECT_THAT(elements(resize_bilinear(x, 1, 4, align_corners)), are({0, 4, 8, 12}));
  EXPECT_THAT(elements(resize_bilinear(x, 1, 4, asymmetric)), are({0, 6, 12, 12}));
  const Value column = cast(counting({1, 5, 1, 1}), DataType::u8);
  EXPECT_THAT(elements(resize_nearest(column, 2, 1, half_pixel)), are({2, 4}));
  EXPECT_THAT(elements(resize_nearest(column, 2, 1, align_corners)), are({1, 5}));
  EXPECT_THAT(elements(resize_nearest(column, 2, 1, asymmetric)), are({1, 3}));
}

TEST_F(Operators, Normalizations) {
  EXPECT_THAT(elements(batch_norm(counting({2, 2}), list({1, 2}), list({3, 15}), list({2, 8}), list({0, 1}), 1)),
              are({0, 1, 2, 5}));
  EXPECT_THAT(elements(layer_norm(tensor({2, 2}, {1, 3, 0, 8}), list({1, 2}), list({0, 1}), {.epsilon = 0})),
              are({-1, 3, -1, 3}));
  EXPECT_THAT(elements(rms_norm(list({1, 7}), list({5, 10}), {.epsilon = 0})), are({1, 14}));
}

TEST_F(Operators, SoftmaxIsSafeForLargeLogitsAndMasks) {
  EXPECT_THAT(elements(softmax(list({1e4, 1e4, -INFINITY}))), are({0.5, 0.5, 0}));
  const Value logits = tensor({2, 2}, {0, 5, std::log(3.0F) / 2, 5});
  EXPECT_THAT(elements(softmax(logits, {.axis = 0, .beta = 2})), are({0.25, 0.5, 0.75, 0.5}));
  EXPECT_THAT(elements(log_softmax(list({0, -200}))), are({0, -200}));
}

TEST_F(Operators, ReductionsTakeAnyAxes) {
  const Value x = counting({2, 2, 2});
  EXPECT_THAT(elements(reduce_sum(x, {{0, -1}})), are({14, 22}));
  EXPECT_THAT(reduce_sum(x, {{0, -1}, true}).shape(), ElementsAre(1, 2, 1));
  EXPECT_THAT(elements(reduce_product(x, {{1}})), are({3, 8, 35, 48}));
  EXPECT_THAT(elements(reduce_min(x, {{1, 2}})), are({1, 5}));
  EXPECT_THAT(elements(reduce_max(list({1, NAN, 3}), {{0}})), are({NAN}));
  EXPECT_THAT(elements(reduce_max(list<int8_t>({}), {{0}})), are({-128}));
  EXPECT_THAT(elements(cumulative_sum(counting({5}), 0)), are({1, 3, 6, 10, 15}));
  // Blocks of blocks.
  const Value ones = graph_.constant(Tensor::filled({DataType::f32, {70'000}}, 1));
  EXPECT_EQ(elements(cumulative_sum(ones, 0)), elements(counting({70'000})));
}

TEST_F(Operators, ArgMaxTakesTheFirstAndStaysInRange) {
  const Value x = tensor({2, 3}, {1, 7, 7, NAN, 0, 0});
  EXPECT_THAT(elements(arg_max(x, 1)), are({1, 2}));
  EXPECT_THAT(elements(arg_min(x, -1)), are({0, 2}));
}

TEST_F(Operators, IntegersAreExact) {
  const Value large = list<int64_t>({(int64_t{1} << 60) + 1});
  EXPECT_THAT(elements(large + 1 - list<int64_t>({int64_t{1} << 60})), are({2}));
  EXPECT_THAT(elements(list<int8_t>({127}) + 1), are({-128}));
  EXPECT_THAT(elements(list<int32_t>({-7, 7, INT32_MIN}) / list<int32_t>({2, 0, -1})), are({-3, 0, INT32_MIN}));
  EXPECT_THAT(elements(floor_divide(list<int32_t>({-7, 7, -8}), list<int32_t>({2, -2, 2}))), are({-4, -4, -4}));
  EXPECT_THAT(elements(cast(list<int32_t>({257, -1}), DataType::u8)), are({1, 255}));
  EXPECT_THAT(elements(cast(list({257, -1.9, NAN}), DataType::u8)), are({255, 0, 0}));
  EXPECT_THAT(elements(cast(list<int32_t>({256, 0}), DataType::boolean)), are({1, 0}));
}

TEST_F(Operators, ANumberThatTheTypeCannotHoldIsRefusedUnlessItIsABound) {
  const Value bytes = list<uint8_t>({0, 255});
  EXPECT_EQ(error_of([&] { less(bytes, 256); }), "the number 256 is outside the range of u8");
  EXPECT_THROW(bytes + -1, InvalidError);
  EXPECT_THROW(list<int8_t>({0}) - 128, InvalidError);
  EXPECT_THAT(elements(clamp(bytes, -1000, 1000)), are({0, 255}));
  EXPECT_THAT(elements(minimum(HUGE_VAL, bytes)), are({0, 255}));
  EXPECT_THAT(elements(signum(bytes)), are({0, 1}));
}

TEST_F(Operators, BroadcastingReachesEveryElementOfALargeTensor) {
  const Value table = (counting({300, 1}) - 1) * 200 + counting({200});
  EXPECT_EQ(elements(table), elements(counting({300, 200})));
}

TEST_F(Operators, RequantizeRoundsTwice) {
  const std::vector operands{list<int32_t>({7984, -1, -6, 3}), list<int32_t>({1583594044, 1 << 30, 1 << 30, 1 << 30}),
                             list<int32_t>({-9, 0, -1, 2})};
  EXPECT_THAT(elements(append(ir::ScalarOp::requantize, operands)), are({12, 0, -2, 6}));
}

TEST_F(Operators, Activations) {
  const Value x = list({-4, -1, 2, NAN});
  EXPECT_THAT(elements(relu(x)), are({0, 0, 2, NAN}));
  EXPECT_THAT(elements(clamp(x, -HUGE_VAL, 1)), are({-4, -1, 1, NAN}));
  EXPECT_THAT(elements(prelu(x, 0.5)), are({-2, -0.5, 2, NAN}));
  EXPECT_THAT(elements(elu(x, 2)), are({-1.963369, -1.264241, 2, NAN}));
  EXPECT_THAT(elements(hard_swish(x)), are({0, -1.0 / 3, 5.0 / 3, NAN}));
  EXPECT_THAT(elements(silu(x)), are({-0.071945, -0.268941, 1.761594, NAN}));
  EXPECT_THAT(elements(gelu(x)), are({-0.000127, -0.158655, 1.954500, NAN}));
  EXPECT_THAT(elements(gelu_tanh(x)), are({-0.000070, -0.158808, 1.954598, NAN}));
  EXPECT_THAT(elements(softplus(list({0, 1000}))), are({0.693147, 1000}));
  EXPECT_THAT(elements(round(list({0.5, 1.5, -2.5}))), are({0, 2, -2}));
  EXPECT_THAT(elements(select(greater_equal(x, -1), 1 - x, 9)), are({9, 2, -1, 9}));
}

TEST_F(Operators, SlicesFollowPython) {
  const Value x = counting({5});
  EXPECT_THAT(elements(slice(x, 0, -4, 100, 2)), are({2, 4}));
  EXPECT_THAT(elements(slice(x, 0, 100, INT64_MIN, -2)), are({5, 3, 1}));
  EXPECT_THAT(slice(x, 0, 3, 1).shape(), ElementsAre(0));
}

TEST_F(Operators, PadModes) {
  const auto padded = [&](PadMode mode) { return elements(pad(counting({3}), {{2}, {4}, mode, 9})); };
  EXPECT_THAT(padded(PadMode::constant), are({9, 9, 1, 2, 3, 9, 9, 9, 9}));
  EXPECT_THAT(padded(PadMode::reflect), are({3, 2, 1, 2, 3, 2, 1, 2, 3}));
  EXPECT_THAT(padded(PadMode::symmetric), are({2, 1, 1, 2, 3, 3, 2, 1, 1}));
  EXPECT_THAT(padded(PadMode::edge), are({1, 1, 1, 2, 3, 3, 3, 3, 3}));
  EXPECT_THAT(padded(PadMode::wrap), are({2, 3, 1, 2, 3, 1, 2, 3, 1}));
  EXPECT_THAT(elements(pad(tensor<int8_t>({1}, {0}, {{0.5F}, {3}}), {.before = {1}, .after = {0}, .value = 1})),
              are({5, 0}));
}

TEST_F(Operators, MovingElements) {
  const Value x = counting({2, 3});
  EXPECT_THAT(elements(transpose(x, {1, 0})), are({1, 4, 2, 5, 3, 6}));
  EXPECT_THAT(elements(tile(counting({2, 1}), {2, 2})), are({1, 1, 2, 2, 1, 1, 2, 2}));
  EXPECT_THAT(elements(concatenate({x, counting({2, 1})}, -1)), are({1, 2, 3, 1, 4, 5, 6, 2}));
  EXPECT_THAT(elements(gather(x, list<int64_t>({-1, 0, 9, -9}), 1)), are({3, 1, 3, 1, 6, 4, 6, 4}));
  EXPECT_THAT(elements(gather_elements(x, tensor<int32_t>({2, 1}, {9, -2}), 1)), are({3, 5}));
  const Value picture = depth_to_space(counting({1, 1, 2, 4}), 2);
  EXPECT_THAT(elements(picture), are({1, 2, 5, 6, 3, 4, 7, 8}));
  EXPECT_THAT(elements(space_to_depth(picture, 2)), are({1, 2, 3, 4, 5, 6, 7, 8}));
}

TEST_F(Operators, ConstantValueKnowsWhatDependsOnInputs) {
  EXPECT_FALSE(constant_value(graph_.input("x", {1}) + 1));
  // Each step starts from the one before, or this loop would take minutes.
  Value count = graph_.scalar(0);
  for (int step = 1; step <= 20'000; ++step) ASSERT_EQ(elements(count = count + 1).at(0), step);
}

TEST_F(Operators, ErrorsNameTheOperatorThatWasCalledAndItsOperands) {
  const Value x = counting({1, 4, 4, 3});
  EXPECT_EQ(error_of([&] {
              conv2d(x, counting({8, 3, 3, 2}));
            }),
            "conv2d(f32[1, 4, 4, 3], f32[8, 3, 3, 2]): the input has 3 channels, but the weights take 2 for each of 1 "
            "groups");
  EXPECT_EQ(error_of([&] {
              fully_connected(counting({1, 2}), counting({3, 2}), counting({2}));
            }),
            "fully_connected(f32[1, 2], f32[3, 2], f32[2]): the bias must be [3]");
  EXPECT_EQ(error_of([&] { x + counting({2}); }), "add(f32[1, 4, 4, 3], f32[2]): the shapes do not broadcast");
  EXPECT_EQ(error_of([&] {
              max_pool(x, {.window = {2, 2}, .stride = {0, 1}});
            }),
            "max_pool(f32[1, 4, 4, 3]): the stride [0, 1] is out of range");
  EXPECT_EQ(error_of([&] { reshape(x, {5, -1}); }), "reshape(f32[1, 4, 4, 3]): its elements do not fill [5, -1]");
  EXPECT_EQ(error_of([&] { softmax(x, {.axis = 4}); }),
            "softmax(f32[1, 4, 4, 3]): axis 4 is outside the shape [1, 4, 4, 3]");
  EXPECT_EQ(error_of([&] { gelu(list<int32_t>({1})); }), "gelu(i32[1]): it takes floats");
  EXPECT_EQ(error_of([&] { list<int32_t>({1}) * 0.5; }), "the number 0.5 cannot be an operand beside i32[1]");
  EXPECT_EQ(error_of([&] { x + Graph().scalar(1); }), "add: its operands belong to different graphs");
  EXPECT_THROW(relu(Value()), InvalidError);
  EXPECT_THROW(resize_nearest(x, 1 << 20, 1 << 20), UnsupportedError);
}

TEST_F(Operators, TheVerifierChecksTheWholeGraph) {
  const auto verify = [&] { ir::verify(*graph_.ir()); };
  const Value x = graph_.input("x", {1});
  EXPECT_EQ(error_of(verify), "the graph has no output");
  graph_.output("y", -x);
  EXPECT_NO_THROW(verify());
  graph_.input("x", {2});
  EXPECT_EQ(error_of(verify), "two inputs are named 'x'");
  EXPECT_THROW(graph_.ir()->add(ir::Reshape{{1}}, {99}), InvalidError);
  EXPECT_THROW(graph_.input("q", {2}, DataType::i8, {{1, 1, 1}, {0, 0, 0}, 0}), InvalidError);
}

}  // namespace
}  // namespace fusecl
