#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "graph/reference/reference.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

/// `heads` heads of one packed projection [batch, tokens, 3 * heads * depth], as exported models have them.
Value self_attention(const Value& packed, int64_t heads, const std::function<Value(const Value&)>& mask) {
  const int64_t width = packed.dim(2) / 3;
  const auto part = [&](int64_t index, std::vector<int> order) {
    return transpose(
        reshape(slice(packed, 2, index * width, (index + 1) * width), {packed.dim(0), packed.dim(1), heads, -1}),
        std::move(order));
  };
  const Value probabilities = softmax(mask(matmul(part(0, {0, 2, 1, 3}), part(1, {0, 2, 3, 1})) * 0.7));
  return reshape(transpose(matmul(probabilities, part(2, {0, 2, 1, 3})), {0, 2, 1, 3}),
                 {packed.dim(0), packed.dim(1), width});
}

std::vector<std::string> kinds(const Graph& graph, std::optional<KernelClass> kernel_class = {}) {
  std::vector<std::string> result;
  for (const KernelSummary& kernel : inspect(graph, test_device(), {.kernels = kernel_class}).kernels)
    result.push_back(kernel.kind);
  return result;
}

using AttentionKernel = KernelTest;
FUSECL_FOR_KERNEL_CLASSES(AttentionKernel, KernelClass::cpu, KernelClass::desktop);

TEST_P(AttentionKernel, HeadsMasksAndEdges) {
  graph_.out(self_attention(graph_.in({2, 77, 48}), 2, [&](const Value& scores) {
    return scores + graph_.in({2, 1, 1, 77}) * 5;
  }));
  // Shared keys, other lengths and depths on each side, a mask for each query, and an epilogue.
  const Value scores =
      select(graph_.in({9, 13}, DataType::boolean), matmul(graph_.in({3, 9, 5}), graph_.in({5, 13})), -1e9);
  graph_.out(tanh(matmul(softmax(scores, {.beta = 2}), graph_.in({3, 13, 7})) + graph_.in({7})));
  EXPECT_EQ(std::ranges::count(kinds(graph_, GetParam()), "attention"), 2);
  EXPECT_TRUE(matches());
}

TEST(Attention, ItsScoresMayBeMoreThanATensorHolds) {
  // With keys of zero, each query takes the mean of the values that its mask lets through: here the last two.
  constexpr int64_t kTokens = 33'000;
  const auto mask = [](const Value& scores) {
    Tensor hidden = Tensor::filled({DataType::f32, {kTokens}}, -1e9);
    hidden.set(kTokens - 2, 0);
    hidden.set(kTokens - 1, 0);
    return scores + scores.graph().constant(hidden);
  };
  TestGraph graph;
  graph.out(self_attention(graph.in({1, kTokens, 6}), 2, mask));
  Tensor packed(graph.inputs()[0].type);
  packed.set(packed.size() - 2, 6);
  packed.set(packed.size() - 1, 10);
  const Tensor got = compile(graph, test_device()).run({packed})[0];
  for (int64_t index = 0; index < got.size(); ++index) ASSERT_NEAR(got.at(index), index % 2 == 0 ? 3 : 5, 1e-5);

  EXPECT_THROW(inspect(graph, test_device(), {.fusion = false}), UnsupportedError);
  const Value scores = matmul(graph.in({2, kTokens, 1}), graph.in({1, kTokens}));
  EXPECT_THROW(reduce_max(scores, {.axes = {-1}}), UnsupportedError);
  graph.out(relu(scores));
  EXPECT_THROW(inspect(graph, test_device()), UnsupportedError);
}

TEST_P(AttentionKernel, RowsThatAreMaskedEntirely) {
  // The first query sees no key, and the second only the last one.
  Tensor mask(TensorType{DataType::f32, {8, 80}});
  for (int64_t index = 0; index < 159; ++index) mask.set(index, -INFINITY);
  for (const bool zeroes_nan : {false, true}) {
    Value probabilities = softmax(matmul(graph_.in({8, 4}), graph_.in({4, 80})) + graph_.constant(mask));
    if (zeroes_nan) probabilities = select(not_equal(probabilities, probabilities), 0, probabilities);
    graph_.out(matmul(probabilities, graph_.in({80, 4})));
  }
  EXPECT_EQ(kinds(graph_), std::vector<std::string>(2, "attention"));
  EXPECT_TRUE(matches());
}

TEST_P(AttentionKernel, AMaskKeepsItsRangeAtHalfPrecision) {
  // Were the mask stored as half, it would be -infinity, and the second item's results NaN.
  const Value mask = (1 - graph_.in({2, 1, 8})) * -3e38;
  graph_.out(matmul(softmax(matmul(graph_.in({2, 8, 4}), graph_.in({4, 8})) + mask), graph_.in({8, 4})));
  std::vector<Tensor> inputs = graph_.draw_inputs();
  for (int64_t index = 0; index < 16; ++index) inputs[0].set(index, index < 5 ? 1 : 0);
  EXPECT_TRUE(matches(inputs, Precision::f16));
}

using MatrixAttention = KernelTest;
FUSECL_FOR_KERNEL_CLASSES(MatrixAttention, KernelClass::matrix);

TEST_P(MatrixAttention, HalvesAndFloatsWithEdges) {
  for (const DataType type : {DataType::f16, DataType::f32}) {
    const auto add = [&](const Shape& packed, int64_t heads, const Shape& mask) {
      graph_.out(self_attention(graph_.in(packed, type), heads,
                                [&](const Value& scores) { return scores * 0.25 + graph_.in(mask, type); }));
    };
    add({2, 77, 192}, 2, {2, 1, 1, 77});
    add({1, 128, 384}, 2, {128, 128});
    add({3, 9, 384}, 1, {9, 1});
    add({40, 70, 360}, 3, {70});
    add({32, 100, 384}, 4, {32, 1, 1, 100});
  }
  EXPECT_EQ(kinds(graph_), std::vector<std::string>(10, "attention_matrix"));
  EXPECT_TRUE(matches());
}

TEST_P(MatrixAttention, GroupsShareChunksOfKeys) {
  // Enough heads to fill a device, with last chunks that are whole, short and mostly empty, and heads of two planes.
  const auto add = [&](int64_t queries, int64_t keys, int64_t depth, int64_t value_depth) {
    const auto in = [&](const Shape& shape) { return graph_.in(shape, DataType::f16); };
    const Value scores = matmul(in({70, queries, depth}), transpose(in({70, keys, depth}), {0, 2, 1}));
    graph_.out(matmul(softmax(scores * 0.5 + in({keys})), in({70, keys, value_depth})) + in({value_depth}));
  };
  add(33, 384, 64, 64);
  add(70, 197, 40, 24);
  add(64, 197, 104, 128);
  add(65, 131, 8, 72);
  EXPECT_EQ(kinds(graph_), std::vector<std::string>(4, "attention_matrix"));
  EXPECT_TRUE(matches());
}

TEST_P(MatrixAttention, FloatsKeepTheirWholeRange) {
  // Each item scales its queries, keys and values so that the scores stay moderate. The last has an infinite value.
  constexpr std::array<std::array<double, 3>, 5> kScales{
      {{1, 1, 1}, {1e-37, 1e37, 1}, {1e35, 1e-35, 1e-36}, {1, 1, 1e36}, {1, 1, 1}}};
  constexpr int64_t kItemSize = int64_t{40} * 16;
  const Shape shape{kScales.size(), 40, 16};
  const Value queries = graph_.in(shape);
  const Value keys = graph_.in(shape);
  graph_.out(matmul(softmax(matmul(queries, transpose(keys, {0, 2, 1}))), graph_.in(shape)));
  ASSERT_EQ(kinds(graph_), std::vector<std::string>{"attention_matrix"});
  std::vector<Tensor> inputs = graph_.draw_inputs();
  for (size_t operand = 0; operand < inputs.size(); ++operand) {
    for (int64_t index = 0; index < inputs[operand].size(); ++index)
      inputs[operand].set(index, inputs[operand].at(index) * kScales.at(index / kItemSize).at(operand));
  }
  inputs[2].set(inputs[2].size() - 1, INFINITY);
  const Tensor got = compile(graph_, test_device()).run(inputs).front();
  const Tensor want = reference::run(*graph_.ir(), inputs).front();
  for (int64_t index = 0; index < want.size(); ++index) {
    if (got.at(index) == want.at(index)) continue;
    ASSERT_NEAR(got.at(index), want.at(index), 1e-6 * kScales.at(index / kItemSize)[2]) << "element " << index;
  }
}

TEST(Attention, StaysApartWhereItsProbabilitiesAreAnOutput) {
  TestGraph graph;
  const Value probabilities = softmax(matmul(graph.in({8, 4}), graph.in({4, 8})));
  graph.out(matmul(probabilities, graph.in({8, 4})));
  graph.out(probabilities);
  EXPECT_EQ(std::ranges::count(kinds(graph), "attention"), 0);
}

Inspection encoder_layer(int64_t tokens) {
  TestGraph graph;
  const auto dense = [&](const Value& x, int64_t outputs) {
    return fully_connected(x, graph.weights({outputs, x.dim(-1)}), graph.weights({outputs}));
  };
  const auto normalised = [&](const Value& x) { return layer_norm(x, graph.weights({64}), graph.weights({64})); };
  const Value mask = graph.in({1, 1, 1, tokens});
  Value x = graph.in({1, tokens, 64});
  x = normalised(x + dense(self_attention(dense(x, 192), 4, [&](const Value& scores) { return scores + mask; }), 64));
  graph.out(normalised(x + dense(gelu(dense(x, 256)), 64)));
  return inspect(graph, test_device(), {.kernels = KernelClass::desktop});
}

TEST(Attention, AnEncoderLayerIsSevenKernelsInLinearMemory) {
  const Inspection short_sequence = encoder_layer(128);
  const Inspection long_sequence = encoder_layer(1280);
  EXPECT_EQ(short_sequence.kernels.size(), 7);
  EXPECT_EQ(long_sequence.kernels.size(), 7);
  EXPECT_LE(long_sequence.arena_bytes, 10 * short_sequence.arena_bytes);
}

}  // namespace
}  // namespace fusecl
