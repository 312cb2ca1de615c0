// The mutators keep the reference's results, and do what they claim.
#include "graph/mutators/simplify.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/reference/reference.h"
#include "tests/support/checks.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

class Simplify : public testing::Test {
 protected:
  Value input(const Shape& shape, DataType type = DataType::f32) {
    return graph_.input(std::to_string(++seed_), shape, type);
  }
  Value weights(const Shape& shape, DataType type = DataType::f32) {
    return graph_.constant(random_tensor({type, shape}, ++seed_));
  }
  static Value dequantized(const Value& stored, const Operand& scale) {
    return (cast(stored, DataType::f32) - 3) * scale;
  }

  /// A convolution on a channels-first picture, as the ONNX front end writes it.
  Value channels_first_conv(const Value& x, int64_t outputs) {
    return transpose(conv2d(transpose(x, {0, 2, 3, 1}), weights({outputs, 1, 1, x.dim(1)})), {0, 3, 1, 2});
  }

  /// Simplifies the graph with `outputs`, checks its results, and lists its operators.
  std::string simplified(const std::vector<Value>& outputs) {
    ir::Graph graph = *graph_.ir();
    for (const Value& output : outputs) graph.add_output("output", output.id());
    result_ = ir::simplify(graph);
    ir::verify(result_);
    std::vector<Tensor> inputs;
    for (const Port& port : graph_.inputs()) inputs.push_back(random_tensor(port.type, ++seed_));
    const std::vector<Tensor> expected = reference::run(graph, inputs);
    const std::vector<Tensor> actual = reference::run(result_, inputs);
    for (size_t index = 0; index < outputs.size(); ++index) {
      double largest = 1;
      for (const double value : elements(expected[index]))
        largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
      EXPECT_EQ(actual[index].type(), expected[index].type());
      EXPECT_THAT(elements(actual[index]), are(elements(expected[index]), 1e-5 * largest));
    }
    std::string listed;
    for (ir::NodeId id = 0; id < result_.size(); ++id) {
      if (!result_[id].is<ir::Input, ir::Constant>())
        listed += (listed.empty() ? "" : " ") + std::string(ir::name_of(result_[id].op));
    }
    return listed;
  }

  /// The type of an operand of the result's first node of kind `Op`.
  template <class Op>
  DataType operand_type(size_t slot) const {
    ir::NodeId id = 0;
    while (id + 1 < result_.size() && !result_[id].is<Op>()) ++id;
    return result_[result_[id].operands.at(slot)].type.data_type;
  }

  Graph graph_;
  ir::Graph result_;
  uint32_t seed_ = 0;
};

TEST_F(Simplify, MultipliesChannelsSpreadFromOnePixelOnlyOnce) {
  const auto head = [&](const Shape& context) {
    const Value spread = resize_bilinear(input(context), 5, 7);
    return conv2d(concatenate({input({2, 5, 7, 3}), spread, input({2, 5, 7, 2})}, 3), weights({6, 1, 1, 9}));
  };
  EXPECT_THAT(simplified({head({2, 1, 1, 4})}), testing::Not(testing::HasSubstr("resample")));
  EXPECT_THAT(simplified({head({2, 1, 2, 4})}), testing::HasSubstr("resample"));
}

TEST_F(Simplify, DropsDeadNodesAndFoldsConstantsButKeepsInputs) {
  const Value x = input({4});
  exp(input({2}));
  EXPECT_EQ(simplified({x + sin(weights({4})) * 2, cos(weights({2}))}), "add");
  EXPECT_EQ(result_.inputs().size(), 2);
}

TEST_F(Simplify, LeavesViewsOfLargeWeightsToThePacking) {
  const Value x = input({1, 64});
  EXPECT_EQ(simplified({fully_connected(x, weights({64, 64}))}), "transpose matmul");
  EXPECT_EQ(simplified({fully_connected(x, weights({4, 64}))}), "matmul");
  const Value shared = transpose(weights({64, 64}), {1, 0});
  EXPECT_EQ(simplified({matmul(x, shared) + shared}), "matmul add");
}

TEST_F(Simplify, StoresABroadcastConstantOnlyOnce) {
  const auto stored = [](const ir::Graph& graph) {
    int64_t count = 0;
    for (ir::NodeId id = 0; id < graph.size(); ++id) count += graph[id].is<ir::Constant>() ? graph[id].type.size() : 0;
    return count;
  };
  const Value x = input({3, 50, 8});
  const Value spread = broadcast_to(broadcast_to(weights({8}), {50, 8}), x.shape());
  const Value sum = x + exp(spread) * weights({8});
  EXPECT_EQ(simplified({sum}), "add");
  EXPECT_EQ(stored(result_), 8);
  EXPECT_EQ(simplified({input({8}) * spread}), "multiply broadcast");
  EXPECT_EQ(stored(result_), 8);
  graph_.output("sum", sum);
  EXPECT_EQ(stored(ir::canonicalize(*graph_.ir())), 8);
}

TEST_F(Simplify, KeepsWeights8Bit) {
  const Value x = input({1, 3, 3, 4});
  EXPECT_EQ(simplified({conv2d(x, dequantized(weights({5, 2, 2, 4}, DataType::i8), weights({5, 1, 1, 1})))}),
            "conv multiply");
  EXPECT_EQ(operand_type<ir::Conv>(1), DataType::i8);
  EXPECT_EQ(simplified({fully_connected(x, dequantized(weights({5, 4}, DataType::u8), weights({5, 1})))}),
            "matmul multiply");
  EXPECT_EQ(operand_type<ir::MatMul>(1), DataType::u8);
  const Value table = dequantized(weights({2, 4}, DataType::i8), weights({2, 1}));
  simplified({gather(table, input({3}, DataType::i32)), gather(table, input({2, 2}, DataType::i32), 1)});
  EXPECT_TRUE(result_[result_.outputs()[0].node].is(ir::ScalarOp::multiply));
  // A scale along the summed axis cannot move behind the sum.
  EXPECT_EQ(simplified({fully_connected(x, dequantized(weights({5, 4}, DataType::i8), weights({4})))}), "matmul");
  EXPECT_EQ(operand_type<ir::MatMul>(1), DataType::f32);
}

TEST_F(Simplify, MultipliesDequantizedOperandsInIntegers) {
  const Value x = dequantized(input({1, 4, 4, 2}, DataType::u8), 0.1);
  const Value filters = dequantized(weights({3, 2, 2, 2}, DataType::i8), weights({3, 1, 1, 1}));
  EXPECT_EQ(simplified({conv2d(x, filters, {}, {.padding = Padding::same})}), "conv cast multiply");
  EXPECT_EQ(operand_type<ir::Conv>(0), DataType::u8);
  EXPECT_EQ(simplified({max_pool(x, {.window = {2, 2}})}), "max_pool cast subtract multiply");
  EXPECT_EQ(simplified({max_pool(dequantized(input({1, 2, 1}, DataType::u8), -1), {.window = {2}})}),
            "cast subtract multiply reduce_max");
}

TEST_F(Simplify, RemovesEmptyTensors) {
  const Value empty = input({0, 3});
  EXPECT_EQ(simplified({-concatenate({exp(empty), input({2, 3})}, 0)}), "negate");
  EXPECT_EQ(simplified({pad(empty, {{1, 0}, {0, 0}, PadMode::constant, 7}), reduce_sum(empty, {{0}}),
                        matmul(input({2, 0}), empty)}),
            "");
  const Value bytes = graph_.input("bytes", {1, 0, 2}, DataType::i8, {{0.5F}, {3}});
  const PoolOptions padded{.window = {2}, .pad_before = {3}};
  EXPECT_EQ(simplified({reduce_min(bytes, {{1}}), reduce_product(empty, {{0}}), max_pool(bytes, padded),
                        average_pool(input({1, 0, 2}), padded), top_k(input({2, 0}), 3),
                        conv(bytes, weights({4, 2, 2}, DataType::i8), {}, {.pad_before = {3}})}),
            "");
}

TEST(SimplifyLarge, DoesNotWorkOutEachSumOfNoTerms) {
  constexpr int64_t kWide = 1 << 29;
  Graph graph;
  graph.output("y", matmul(graph.input("a", {3, 0}), graph.input("b", {0, kWide})) + graph.input("c", {3, kWide}));
  const ir::Graph result = ir::simplify(*graph.ir());
  EXPECT_EQ(result[result.outputs()[0].node].name, "c");
}

TEST_F(Simplify, FoldsBatchNormAndJoinsTheNames) {
  graph_.set_layer_name("conv");
  const Value sums = conv2d(input({2, 3, 3, 2}), weights({4, 2, 2, 2}), weights({4}));
  graph_.set_layer_name("bn");
  const Value normalized = batch_norm(sums, weights({4}), abs(weights({4})), weights({4}), weights({4}));
  EXPECT_EQ(simplified({normalized}), "conv add");
  EXPECT_EQ(result_[result_.outputs()[0].node].name, "conv + bn");
  EXPECT_EQ(simplified({normalized, sums}), "conv add multiply add");
  EXPECT_EQ(simplified({(matmul(input({2, 3}), weights({3, 4})) - weights({4})) / weights({4})}), "matmul add");
  EXPECT_EQ(simplified({sums / graph_.constant(Tensor({4}, std::vector<float>{1, 0, 2, 3}))}), "conv add divide");
  EXPECT_EQ(simplified({sums * weights({2, 1, 1, 1})}), "conv add multiply");
}

TEST_F(Simplify, FoldsPaddingOnlyWhereItIsEqual) {
  const Value x = input({1, 4, 4, 2});
  const auto padded = [](const Value& picture, double value) {
    return pad(picture, {{0, 1, 0, 0}, {0, 1, 1, 0}, PadMode::constant, value});
  };
  const PoolOptions window{.window = {2, 2}};
  EXPECT_EQ(simplified({conv2d(padded(x, 0), weights({3, 3, 3, 2}), {}, {.stride = {2, 2}, .padding = Padding::same})}),
            "conv");
  EXPECT_EQ(simplified({conv2d(padded(x, 1), weights({3, 3, 3, 2}))}), "pad conv");
  EXPECT_EQ(simplified({max_pool(padded(x, 0), window)}), "pad max_pool");
  EXPECT_EQ(simplified({max_pool(padded(x, -HUGE_VAL), window)}), "max_pool");
  EXPECT_EQ(simplified({max_pool(padded(relu6(x), 0), window)}), "maximum minimum max_pool");
  EXPECT_EQ(simplified({max_pool(padded(relu(x), 0), {.window = {1, 2}})}), "maximum pad max_pool");
  EXPECT_EQ(simplified({average_pool(padded(x, 0), window)}), "sum_pool multiply");
  const Value bytes = graph_.input("bytes", {1, 4, 4, 2}, DataType::u8, {{1}, {9}});
  EXPECT_EQ(simplified({conv2d(padded(bytes, 0), weights({3, 3, 3, 2}, DataType::i8))}), "conv");
}

TEST_F(Simplify, RemovesIdentitiesAndMergesChains) {
  const Value x = input({2, 3, 4});
  EXPECT_EQ(simplified({reshape(reshape(x * 1 + 0, {6, 4}), {24})}), "reshape");
  EXPECT_EQ(simplified({transpose(transpose(slice(x, 0, 0, 2), {1, 2, 0}), {2, 0, 1})}), "");
  EXPECT_EQ(simplified({slice(slice(x, 2, -1, -5, -1), 2, 1, 4, 2)}), "slice");
  EXPECT_EQ(simplified({slice(x, 2, -1, -5, -1)}), "slice");
  EXPECT_EQ(simplified({x + broadcast_to(input({4}), x.shape())}), "add");
  const Value all_true = graph_.constant(Tensor::filled({DataType::boolean, {3, 1}}, 1));
  EXPECT_EQ(simplified({x + select(logical_and(all_true, input({2, 1, 4}, DataType::boolean)), graph_.scalar(0), -9)}),
            "select add");
  EXPECT_EQ(simplified({gather(x, graph_.constant(Tensor({2}, Shape{3, 1})), 2)}), "slice");
  EXPECT_EQ(simplified({gather(x, graph_.constant(Tensor({3}, Shape{0, 1, 3})), 2)}), "gather");
  EXPECT_EQ(simplified({0 - x}), "subtract");
  EXPECT_EQ(simplified({pow(x, 2)}), "multiply");
  EXPECT_EQ(simplified({average_pool(x, {.window = {3}})}), "reduce_sum multiply");
  EXPECT_EQ(simplified({gather(x, graph_.scalar(-1, DataType::i64), 1)}), "slice reshape");
}

TEST_F(Simplify, MergesOnlyEqualSubexpressions) {
  const Value x = input({4, 4});
  EXPECT_EQ(simplified({exp(x + 2) * exp(x + 2)}), "add exp multiply");
  EXPECT_EQ(simplified({softmax(x + 2) * softmax(x + 2, {.axis = 0}) + 3}), "add softmax softmax multiply add");
}

TEST_F(Simplify, RunsChannelsFirstGraphsChannelsLast) {
  Value x = relu(channels_first_conv(input({2, 3, 4, 5}), 4));
  x = x * sigmoid(channels_first_conv(reduce_max(x, {{2, 3}, true}), 4)) + weights({4, 1, 1});
  x = concatenate({softmax(x, {.axis = 1}), slice(x, 1, 1, 3)}, 1);
  x = channels_first_conv(pad(x, {{0, 0, 1, 0}, {0, 0, 0, 1}, PadMode::reflect}), 2);
  EXPECT_EQ(simplified({fully_connected(flatten(x), weights({3, 2 * 5 * 6}))}),
            "transpose conv maximum reduce_max conv sigmoid multiply add softmax slice concat gather gather conv "
            "reshape matmul");
  EXPECT_EQ(simplified({transpose(reshape(channels_first_conv(input({2, 3, 4, 5}), 6), {2, 6, 20}), {0, 2, 1})}),
            "transpose conv reshape");
}

TEST_F(Simplify, MergesProjectionsAndMovesAttentionScales) {
  const Value x = input({2, 5, 8});
  const auto heads = [&](const Value& bias, const std::vector<int>& order) {
    return transpose(reshape(fully_connected(x, weights({8, 8}), bias), {2, 5, 2, 4}), order);
  };
  const Value queries = heads(weights({8}), {0, 2, 1, 3}) * 0.7;
  const Value keys = heads({}, {0, 2, 3, 1}) / 1.4;
  EXPECT_EQ(simplified({matmul(queries, keys)}),
            "matmul add slice reshape slice reshape transpose transpose matmul multiply");
  // Merged, these two would lose their epilogues.
  EXPECT_EQ(simplified({relu(matmul(x, weights({8, 8}))), tanh(matmul(x, weights({8, 8})))}),
            "matmul maximum matmul tanh");
}

TEST_F(Simplify, KeepsTheResultsOfRandomChains) {
  for (uint32_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    graph_ = Graph();
    std::mt19937 random(seed);
    const auto below = [&](int64_t limit) { return static_cast<int>(random() % limit); };
    const auto shuffled = [&](auto values) {
      for (size_t at = 1; at < values.size(); ++at) std::swap(values[at], values[random() % (at + 1)]);
      return values;
    };
    Value x = input({1 + below(2), 1 + below(4), 1 + below(3), 4});
    Value earlier = x;
    for (int step = 0; step < 10; ++step) {
      const int axis = below(x.rank());
      Shape shape = x.shape();
      PadOptions padding{Shape(x.rank()), Shape(x.rank())};
      padding.before[axis] = 1;
      switch (below(16)) {
        case 0:
          x = reshape(x, shuffled(shape));
          break;
        case 1:
          x = reshape(x, {element_count(shape, 0, axis), shape[axis], -1});
          break;
        case 2:
          x = x * weights(along_axis(shape[axis], 0, x.rank() - axis));
          break;
        case 3:
          x = x - reshape(earlier.type().size() == x.type().size() ? earlier : input(shape), shape);
          break;
        case 4:
          x = x + reduce_mean(x, {{axis, below(x.rank())}, true});
          break;
        case 5:
          x = concatenate({input(shape), softmax(x, {.axis = axis})}, axis);
          break;
        case 6:
          x = slice(pad(x, padding), below(x.rank()), -1, INT64_MIN, -1 - below(2));
          break;
        case 7:
          x = x.rank() < 6 ? gather(x, weights({1 + below(2), 2}, DataType::i32), axis) : x;
          break;
        case 8:
          x = fully_connected(x, weights({3, shape.back()}), weights({3}));
          break;
        case 9:
          x = fully_connected(flatten(x), weights({4, x.type().size() / shape[0]}));
          break;
        case 10:
          earlier = x = tanh(x);
          break;
        default:
          x = transpose(x, shuffled(all_axes(x.rank())));
      }
    }
    simplified({x, earlier});
  }
}

}  // namespace
}  // namespace fusecl
