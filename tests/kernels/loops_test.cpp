// The loops beside GEMM: windows, rows, resampling and gathers.
#include <cmath>

#include "graph/api/append.h"
#include "tests/support/device_check.h"
#include "tests/support/plans.h"

namespace fusecl {
namespace {

// The mobile class shares these kernels with the desktop class.
using Loops = KernelTest;
FUSECL_FOR_KERNEL_CLASSES(Loops, KernelClass::cpu, KernelClass::desktop, KernelClass::matrix);

TEST_P(Loops, Depthwise) {
  const auto add = [&](const Shape& picture, const Shape& weights, const ConvOptions& options) {
    graph_.out(
        relu(depthwise_conv2d(graph_.in(picture), graph_.weights(weights), graph_.weights({weights[3]}), options)));
  };
  add({2, 9, 13, 24}, {1, 3, 3, 24}, {.padding = Padding::same});
  add({1, 10, 19, 5}, {1, 5, 4, 5}, {.stride = {2, 2}, .padding = Padding::same});
  add({1, 9, 9, 3}, {1, 3, 3, 12}, {.dilation = {2, 4}, .padding = Padding::same});
  add({1, 6, 21, 8}, {1, 3, 3, 8}, {.padding = Padding::same});
  const ir::Window window(2, {.size = 3, .pad_before = 1, .pad_after = 1});
  graph_.out(append(ir::Conv{window, 20, {-100, 0}},
                    {graph_.in({1, 5, 7, 20}, DataType::i8), graph_.weights({20, 3, 3, 1}, DataType::i8)}));
  graph_.out(append(ir::Conv{window, 8, {255, 3}},
                    {graph_.in({1, 5, 7, 8}, DataType::u8), graph_.weights({8, 3, 3, 1}, DataType::u8)}));
  EXPECT_TRUE(matches());
}

TEST_P(Loops, DepthwiseInLargeStrips) {
  // With few compute units, even a small picture gives each work-item several lines.
  kernels::Target target = test_target(GetParam());
  target.device.compute_units = 1;
  for (const int64_t size : {3, 7}) {
    graph_.out(depthwise_conv2d(graph_.in({2, 15, 23, 72}), graph_.weights({1, size, size, 72}), {},
                                {.padding = Padding::same}));
  }
  EXPECT_TRUE(matches_reference(graph_, target));
}

TEST_P(Loops, TopKOfFewerAndOfMoreLists) {
  for (const int64_t lists : {4, 9, 2}) graph_.out(top_k(graph_.in({lists, 64}), 3));
  EXPECT_TRUE(matches());
}

TEST_P(Loops, TopKAndSuppression) {
  // Whole numbers tie often, and the logarithm makes NaN and -infinity of some.
  const Value scores = log(round(graph_.in({2, 3, 700}) * 20));
  graph_.out(top_k(scores, 9) * 2);
  graph_.out(top_k(log(graph_.in({4, 5})), 7));
  const Value corner = graph_.in({2, 700, 2});
  const Value boxes = concatenate({corner, corner + graph_.in({2, 700, 2}) + 0.8}, 2);
  graph_.out(non_max_suppression(scores, boxes, {.count = 40, .lowest_score = 2.6F, .max_overlap = 0.1F}));
  EXPECT_TRUE(matches());
}

TEST_P(Loops, PoolsResizesAndGathers) {
  graph_.out(max_pool(graph_.in({2, 9, 10, 7}) - 2, {.window = {3, 3}, .stride = {2, 2}, .padding = Padding::same}));
  graph_.out(average_pool(graph_.in({1, 9, 20, 16}), {.window = {2, 9}, .padding = Padding::same}));
  graph_.out(max_pool(graph_.in({1, 11, 4}, DataType::i8), {.window = {3}, .pad_before = {2}}));
  graph_.out(resize_bilinear(graph_.in({2, 4, 5, 21}), 9, 7) + graph_.in({21}));
  graph_.out(resize_bilinear(graph_.in({2, 4, 5, 3}), 9, 7));
  const Value indices = graph_.constant(Tensor({2, 3}, std::vector<int64_t>{0, -1, 4, 1000, -1000, 2}));
  graph_.out(gather(graph_.in({2, 5, 6}), indices, 1) * 2);
  graph_.out(gather(graph_.weights({256}), cast(graph_.in({37}, DataType::u8), DataType::i32)));
  EXPECT_TRUE(matches());
}

TEST_P(Loops, TransposesOfEveryType) {
  graph_.out(transpose(graph_.in({2, 19, 5, 7}), {0, 2, 3, 1}));
  graph_.out(transpose(graph_.in({300, 33}, DataType::u8), {1, 0}));
  graph_.out(transpose(graph_.in({2, 9, 3, 21}, DataType::f16), {3, 2, 0, 1}));
  graph_.out(cast(transpose(graph_.in({37, 2, 18}, DataType::i8), {2, 1, 0}), DataType::i64));
  graph_.out(graph_.in({3, 20, 35}) * transpose(graph_.in({3, 35, 20}), {0, 2, 1}) + graph_.in({20, 1}));
  const Value picture = transpose(graph_.in({1, 20, 9, 8}), {0, 2, 3, 1});
  graph_.out(transpose(resize_bilinear(picture, 11, 13), {0, 3, 1, 2}));
  EXPECT_TRUE(matches());
  const std::string source = inspect(graph_, test_device(), {.kernels = GetParam()}).source;
  EXPECT_EQ(occurrences_in(source, "#define SQUARE "), GetParam() == KernelClass::cpu ? 7 : 0);
}

TEST_P(Loops, VectorsThatCrossTheEndsOfRuns) {
  graph_.out(pad(graph_.in({2, 3, 45}), {{0, 1, 3}, {0, 2, 18}, PadMode::constant, 5}));
  graph_.out(pad(graph_.in({3, 45}, DataType::i8), {{1, 20}, {0, 1}}));
  graph_.out(tile(graph_.in({3, 37}), {2, 3}));
  graph_.out(pad(graph_.in({4, 35}), {{0, 3}, {0, 2}, PadMode::reflect}));
  graph_.out(gather(graph_.in({3, 40}, DataType::u8), cast(graph_.in({19}, DataType::i8), DataType::i64), 1));
  for (const DataType type : {DataType::i8, DataType::u8})
    graph_.out(gather(graph_.weights({256}, type), cast(graph_.in({600}, type), DataType::i32)));
  EXPECT_TRUE(matches());
}

TEST(LoopsOnACpu, MoveShorterVectorsToo) {
  TestGraph graph;
  graph.out(transpose(graph.in({2, 19, 35}), {0, 2, 1}));
  graph.out(pad(graph.in({3, 45}), {{0, 3}, {0, 2}}));
  graph.out(pad(graph.in({4, 35}), {{0, 3}, {0, 2}, PadMode::reflect}));
  graph.out(gather(graph.weights({256}, DataType::i8), cast(graph.in({100}, DataType::i8), DataType::i32)));
  for (const int width : {4, 8}) {
    kernels::Target target = test_target(KernelClass::cpu);
    target.device.vector_width = width;
    EXPECT_TRUE(matches_reference(graph, target)) << width << " lanes";
  }
}

TEST_P(Loops, RunningSums) {
  graph_.out(cumulative_sum(graph_.in({3, 50}), 1));
  graph_.out(relu(cumulative_sum(transpose(graph_.in({2, 37, 9}), {0, 2, 1}), 1)));
  graph_.out(cumulative_sum(graph_.in({2, 700, 3}, DataType::i8), 1));
  EXPECT_TRUE(matches());
}

TEST_P(Loops, Rows) {
  graph_.out(softmax(graph_.in({3, 1001}) * 20));
  graph_.out(log_softmax(graph_.in({2, 7, 20}), {.axis = 1, .beta = -2}));
  graph_.out(softmax(graph_.in({70, 3})));
  graph_.out(softmax(graph_.in({1, 40000})));
  graph_.out(layer_norm(graph_.in({5, 48}) + graph_.in({5, 48}), graph_.weights({48}), graph_.weights({48})));
  graph_.out(reduce_mean(graph_.in({2, 7, 7, 37}), {.axes = {1, 2}}));
  graph_.out(reduce_mean(graph_.in({1, 37, 31, 36}), {.axes = {1, 2}}));
  const Value x = graph_.in({5, 20});
  graph_.out(x - (reduce_sum(x, {.axes = {1}, .keep_dims = true}) + pad(graph_.in({3, 1}), {{1, 0}, {1, 0}})));
  graph_.out(arg_max(graph_.in({9, 21}), 1));
  graph_.out(reduce_min(graph_.in({3, 19}, DataType::i8), {.axes = {1}}));
  EXPECT_TRUE(matches());
}

TEST_P(Loops, SoftmaxTakesLargeLogitsAndMasks) {
  graph_.out(softmax(graph_.in({2, 3})));
  EXPECT_TRUE(matches({Tensor({2, 3}, std::vector<float>{3e38F, 3e38F, -3e38F, -INFINITY, 1, 2})}));
}

TEST_P(Loops, HalfMeansDoNotOverflow) {
  graph_.out(reduce_mean(graph_.in({1, 112, 112, 2}) * 2, {.axes = {1, 2}}));
  const Tensor fives = Tensor::filled(graph_.inputs()[0].type, 5);
  for (const bool fusion : {true, false}) {
    Session session =
        compile(graph_, test_device(), {.precision = Precision::f16, .fusion = fusion, .kernels = GetParam()});
    EXPECT_NEAR(session.run({fives})[0].at(1), 10, 1e-3);
  }
}

}  // namespace
}  // namespace fusecl
