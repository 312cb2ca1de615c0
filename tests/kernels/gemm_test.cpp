// The GEMM loops and their loaders.
#include <array>
#include <random>

#include "graph/api/append.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

using Gemm = KernelTest;
FUSECL_FOR_KERNEL_CLASSES(Gemm, KernelClass::cpu, KernelClass::mobile, KernelClass::desktop, KernelClass::matrix);

constexpr std::array<int64_t, 5> kEdges{1, 7, 63, 65, 500};

/// Each edge size once as M, as N and as K; `turn` pairs them differently.
void add_edge_products(TestGraph& graph, size_t turn) {
  for (size_t index = 0; index < kEdges.size(); ++index) {
    const int64_t m = kEdges[index];
    const int64_t n = kEdges[(index + 1 + turn) % kEdges.size()];
    const int64_t k = kEdges[(index + 3 + turn / kEdges.size()) % kEdges.size()];
    const Value rhs = (index + turn) % 2 == 0 ? graph.weights({k, n}) : graph.in({k, n});
    const Value lhs = graph.in({m, k});
    // The error is relative to the whole result, and a lone sum of both signs may cancel to nearly nothing.
    graph.out((m * n == 1 ? matmul(abs(lhs), abs(rhs)) : matmul(lhs, rhs)) + graph.weights({n}));
  }
}

TEST_P(Gemm, EdgeSizesInEachConfiguration) {
  // The sample takes the cost model's choice and then a seeded draw; the full sweep walks all of the candidates.
  std::mt19937 random(1);
  for (size_t turn = 0; turn < (is_full_sweep() ? 75 : 2); ++turn) {
    kernels::Target target = test_target(GetParam());
    target.tuned_gemm = [&](const kernels::GemmProblem& problem) {
      const std::vector<kernels::GemmConfig> candidates = kernels::gemm_candidates(target, problem);
      return candidates[(turn == 0 || is_full_sweep() ? turn : random()) % candidates.size()];
    };
    TestGraph graph;
    add_edge_products(graph, turn);
    EXPECT_TRUE(matches_reference(graph, target)) << "turn " << turn;
  }
}

TEST_P(Gemm, ADepthOfOneWordAcrossManyPanels) {
  graph_.out(matmul(graph_.in({63, 1}), graph_.weights({1, 500})));
  graph_.out(conv2d(graph_.in({1, 5, 6, 1}), graph_.weights({300, 1, 1, 1})));
  graph_.out(append(ir::MatMul{}, {graph_.in({20, 3}, DataType::u8), graph_.weights({3, 500}, DataType::i8)}));
  EXPECT_TRUE(matches());
}

TEST_P(Gemm, BatchesBroadcastsAndTransposes) {
  graph_.out(matmul(graph_.in({2, 1, 9, 20}), graph_.in({1, 3, 20, 12})));
  graph_.out(matmul(transpose(graph_.in({2, 12, 40}), {0, 2, 1}), transpose(graph_.in({2, 17, 12}), {0, 2, 1})));
  // Heads, split off by addressing and merged by the store.
  const auto heads = [&] { return transpose(reshape(graph_.in({2, 8, 24}), {2, 8, 3, 8}), {0, 2, 1, 3}); };
  graph_.out(reshape(transpose(matmul(heads(), heads()), {0, 2, 1, 3}), {2, 8, 24}));
  // Deep enough for several chunks.
  graph_.out(fully_connected(graph_.in({3, 5, 1100}), graph_.weights({20, 1100})));
  EXPECT_TRUE(matches());
}

TEST_P(Gemm, AResultDoesNotOverwriteAPackedOperandOfItsSize) {
  graph_.out(softmax(matmul(graph_.in({64, 64}), transpose(graph_.in({64, 64}), {1, 0}))));
  EXPECT_TRUE(matches());
}

TEST_P(Gemm, Convolutions) {
  const auto add = [&](const Shape& picture, const Shape& weights, const ConvOptions& options) {
    graph_.out(conv(graph_.in(picture), graph_.weights(weights), graph_.weights({weights[0]}), options));
  };
  add({2, 11, 9, 3}, {8, 3, 3, 3}, {.stride = {2, 2}, .padding = Padding::same});
  add({1, 7, 7, 80}, {20, 3, 3, 80}, {.padding = Padding::same});
  add({3, 9, 8, 6}, {10, 2, 4, 3}, {.stride = {1, 2}, .dilation = {3, 2}, .padding = Padding::same, .groups = 2});
  add({1, 4, 5, 6, 5}, {4, 3, 2, 3, 5}, {.pad_before = {1, 0, 4}, .pad_after = {0, 1, 2}});
  add({2, 5, 5, 12}, {9, 1, 1, 4}, {.groups = 3});
  EXPECT_TRUE(matches());
}

TEST_P(Gemm, IntegerProductsAreExact) {
  using enum DataType;
  graph_.out(append(ir::MatMul{{3, 250}}, {graph_.in({2, 17, 13}, u8), graph_.in({2, 13, 21}, u8)}));
  graph_.out(append(ir::MatMul{{-128, 0}}, {graph_.in({1, 2500}, i8), graph_.weights({2500, 7}, i8)}));
  const ir::Window window(2, {.size = 3, .stride = 2, .pad_before = 1, .pad_after = 1});
  graph_.out(append(ir::Conv{window, 1, {-7, 0}}, {graph_.in({1, 9, 9, 3}, i8), graph_.weights({20, 3, 3, 3}, i8)}));
  graph_.out(
      append(ir::Conv{window, 2, {200, 100}}, {graph_.in({1, 9, 9, 32}, u8), graph_.weights({6, 3, 3, 16}, u8)}));
  graph_.out(append(ir::MatMul{{0, 5}}, {graph_.in({9, 30}), graph_.weights({30, 11}, i8)}));
  EXPECT_TRUE(matches());
}

TEST_P(Gemm, HalfStorageSumsInFloat) {
  const Value hidden = relu(conv2d(graph_.in({1, 6, 6, 5}), graph_.weights({24, 3, 3, 5})));
  graph_.out(conv2d(hidden, graph_.weights({9, 3, 3, 24})));
  // Weights past half's range stay f32.
  graph_.out(matmul(graph_.in({4, 8}), graph_.weights({8, 8}, DataType::f32, 1e6)));
  EXPECT_TRUE(matches({}, Precision::f16));
}

}  // namespace
}  // namespace fusecl
