// The matrix loop on a device that has matrix units, with each instruction that it has.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "framework/session_state.h"
#include "graph/api/append.h"
#include "graph/reference/reference.h"
#include "kernels/nvidia/matrix_config.h"
#include "tests/support/checks.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

using enum DataType;
using kernels::GemmConfig;

class Matrix : public testing::TestWithParam<MatrixUnits> {
 protected:
  void SetUp() override {
    if (!has_matrix_units()) GTEST_SKIP() << "the device has no matrix units";
    if (GetParam() == MatrixUnits::wgmma && test_device().info().compute_capability != 90)
      GTEST_SKIP() << "the device is no sm_90";
    ASSERT_GE(test_target(KernelClass::matrix).device.matrix_units, GetParam()) << "the trial failed";
  }

  /// Every product takes the matrix loop: in turn 0 as the cost model prefers it, and then in a seeded draw.
  static kernels::Target target(Precision precision, uint32_t turn = 0) {
    kernels::Target result = test_target(KernelClass::matrix, precision);
    result.device.matrix_units = GetParam();
    result.tuned_gemm = [usual = result, turn, random = std::mt19937(turn)](const auto& problem) mutable {
      std::vector<GemmConfig> configs = kernels::gemm_candidates(usual, problem);
      std::erase_if(configs, [](const GemmConfig& config) { return config.loop != kernels::GemmLoop::matrix; });
      return configs.at(turn == 0 ? 0 : random() % configs.size());
    };
    return result;
  }

  /// Plain f32 sums in one chain, as the portable loop for large products makes them.
  static kernels::Target plain_target() {
    kernels::Target result = test_target(KernelClass::desktop);
    result.tuned_gemm = [](const auto&) { return GemmConfig{kernels::GemmLoop::local, 4, 4, 1, 32, 32, 4, 2, 64}; };
    return result;
  }

  void expect_match(Precision precision) const {
    for (uint32_t turn = 0; turn < (is_full_sweep() ? 20 : 2); ++turn)
      EXPECT_TRUE(matches_reference(graph_, target(precision, turn))) << "turn " << turn;
  }

  /// Every product keeps a panel, on a device so small that a few hundred rows make many bands.
  void expect_match_with_panels(Precision precision) const {
    for (uint32_t turn = 0; turn < (is_full_sweep() ? 10 : 2); ++turn) {
      kernels::Target small = target(precision);
      small.device.compute_units = 6;
      small.tuned_gemm = [usual = small, random = std::mt19937(turn)](const auto& problem) mutable {
        std::vector<GemmConfig> configs = kernels::gemm_candidates(usual, problem);
        std::erase_if(configs, [](const GemmConfig& config) {
          return config.loop != kernels::GemmLoop::matrix || !kernels::nvidia::has_panel(config);
        });
        return configs.at(random() % std::max<size_t>(configs.size(), 1));
      };
      EXPECT_TRUE(matches_reference(graph_, small)) << "turn " << turn;
    }
  }

  /// Edges on each side, operands that are copied and that pass through registers, batches, windows and groups.
  void add_float_products(DataType type) {
    graph_.out(
        relu(matmul(graph_.in({300, 1088}, type), graph_.weights({1088, 264}, type)) + graph_.in({300, 264}, type)));
    graph_.out(matmul(graph_.in({65, 500}, type), graph_.in({500, 63}, type)));
    // Rows that lie at multiples of two elements, and of one.
    graph_.out(matmul(graph_.in({70, 150}, type), graph_.weights({150, 40}, type)));
    graph_.out(matmul(graph_.in({70, 37}, type), graph_.weights({37, 16}, type)));
    graph_.out(matmul(graph_.in({2, 1, 70, 24}, type), transpose(graph_.in({3, 36, 24}, type), {0, 2, 1})));
    const auto add = [&](const Shape& picture, const Shape& weights, const ConvOptions& options) {
      graph_.out(conv(graph_.in(picture, type), graph_.weights(weights, type), {}, options));
    };
    add({2, 19, 17, 3}, {16, 7, 7, 3}, {.stride = {2, 2}, .padding = Padding::same});
    add({1, 12, 24, 3}, {40, 4, 4, 3}, {.stride = {4, 4}});
    add({2, 9, 8, 80}, {48, 3, 2, 40}, {.dilation = {1, 2}, .padding = Padding::same, .groups = 2});
  }

  static Tensor run(const TestGraph& graph, const kernels::Target& target, const std::vector<Tensor>& inputs) {
    return Session(compile_state(make_plan(*graph.ir(), target, true), test_device())).run(inputs).front();
  }

  TestGraph graph_;
};

INSTANTIATE_TEST_SUITE_P(Each, Matrix, testing::Values(MatrixUnits::mma_sync, MatrixUnits::wgmma),
                         [](const auto& test) { return test.param == MatrixUnits::wgmma ? "wgmma" : "mma_sync"; });

TEST_P(Matrix, Halves) {
  add_float_products(f16);
  expect_match(Precision::f32);
}

TEST_P(Matrix, SplitFloats) {
  add_float_products(f32);
  expect_match(Precision::f32);
}

TEST_P(Matrix, Tf32) {
  add_float_products(f32);
  expect_match(Precision::tf32);
}

TEST_P(Matrix, IntegersAreExact) {
  graph_.out(append(ir::MatMul{{3, 250}}, {graph_.in({2, 70, 144}, u8), graph_.in({2, 144, 21}, u8)}));
  graph_.out(append(ir::MatMul{{-128, 0}}, {graph_.in({130, 1200}, i8), graph_.weights({1200, 136}, i8)}));
  const ir::Window window(2, {.size = 3, .stride = 2, .pad_before = 1, .pad_after = 1});
  graph_.out(append(ir::Conv{window, 1, {-7, 5}}, {graph_.in({1, 9, 9, 3}, i8), graph_.weights({20, 3, 3, 3}, i8)}));
  graph_.out(
      append(ir::Conv{window, 2, {200, 128}}, {graph_.in({1, 9, 9, 32}, u8), graph_.weights({6, 3, 3, 16}, u8)}));
  // Rows and lines that end within a piece.
  graph_.out(append(ir::MatMul{{9, -3}}, {graph_.in({70, 24}, i8), graph_.weights({24, 48}, i8)}));
  graph_.out(append(ir::MatMul{{250, 7}}, {graph_.in({70, 148}, u8), graph_.weights({148, 20}, u8)}));
  const ir::Window unpadded(2, {.size = 3});
  graph_.out(append(ir::Conv{unpadded, 1, {99, 3}}, {graph_.in({2, 7, 8, 4}, u8), graph_.weights({8, 3, 3, 4}, u8)}));
  graph_.out(append(ir::MatMul{{0, 5}}, {graph_.in({9, 32}), graph_.weights({32, 11}, i8)}));
  expect_match(Precision::f32);
}

TEST_P(Matrix, Panels) {
  for (const DataType type : {f16, f32}) {
    // Depths of less than a chunk, and of more than a ring holds.
    graph_.out(
        relu(matmul(graph_.in({1500, 24}, type), graph_.weights({24, 136}, type)) + graph_.in({1500, 136}, type)));
    graph_.out(matmul(graph_.in({2, 833, 330}, type), graph_.in({2, 330, 30}, type)));
    graph_.out(
        conv(graph_.in({3, 21, 20, 16}, type), graph_.weights({40, 3, 3, 16}, type), {}, {.padding = Padding::same}));
  }
  graph_.out(append(ir::MatMul{{9, -3}}, {graph_.in({1024, 152}, i8), graph_.weights({152, 72}, i8)}));
  const ir::Window window(2, {.size = 3, .pad_before = 1, .pad_after = 1});
  graph_.out(
      append(ir::Conv{window, 1, {200, 7}}, {graph_.in({1, 33, 31, 16}, u8), graph_.weights({24, 3, 3, 16}, u8)}));
  expect_match_with_panels(Precision::f32);
}

TEST_P(Matrix, PanelsOfTf32) {
  graph_.out(matmul(graph_.in({1500, 200}), graph_.weights({200, 72})));
  expect_match_with_panels(Precision::tf32);
}

TEST_P(Matrix, SplitFloatsAreAsAccurateAsPlainOnes) {
  for (const int64_t depth : {16, 64, 4096}) {
    TestGraph graph;
    graph.out(matmul(graph.in({128, depth}), graph.in({depth, 128})));
    // Sums of one sign show a rounding that leans to one side.
    for (const bool is_positive : {false, true}) {
      std::vector<Tensor> inputs = graph.draw_inputs();
      for (Tensor& input : inputs) {
        for (float& element : input.data<float>()) element = (is_positive ? std::abs(element) : element) / 3;
      }
      const Tensor exact = reference::run(*graph.ir(), inputs).front();
      const double split_error = compare(run(graph, target(Precision::f32), inputs), exact, 0).error;
      const double plain_error = compare(run(graph, plain_target(), inputs), exact, 0).error;
      RecordProperty(fmt::format("depth_{}_positive_{}", depth, is_positive),
                     fmt::format("{:.2e} against {:.2e}", split_error, plain_error));
      EXPECT_LT(split_error, (depth < 64 ? 2 : 1.2) * plain_error) << "depth " << depth << ", positive " << is_positive;
    }
  }
}

TEST_P(Matrix, SplitFloatsKeepTheWholeRange) {
  // Each row and column has a size of its own, from subnormal to the largest, and some hold an infinity or NaN.
  constexpr int64_t kSize = 128;
  constexpr std::array kScales{1.0F, 1e-42F, 1e-37F, 1e-20F, 1e12F, 1e20F, 1e30F, 3e38F};
  constexpr std::array kSpecials{INFINITY, -INFINITY, NAN, std::numeric_limits<float>::max()};
  graph_.out(matmul(graph_.in({kSize, kSize}), transpose(graph_.in({kSize, kSize}), {1, 0})));
  std::vector<Tensor> inputs = graph_.draw_inputs();
  for (Tensor& input : inputs) {
    const std::span<float> elements = input.data<float>();
    // Neighbours share a work-item, and so would hide each other's faults behind its second try.
    for (size_t index = 0; index < elements.size(); ++index)
      elements[index] = std::abs(elements[index]) * kScales.at(index / kSize / 16);
    for (size_t index = 0; index < kSpecials.size(); ++index)
      elements[(4 * index + 64) * kSize + index] = kSpecials[index];
  }
  const Tensor exact = reference::run(*graph_.ir(), inputs).front();
  kernels::Target narrow = target(Precision::f32);
  narrow.tuned_gemm = [](const auto&) { return GemmConfig{kernels::GemmLoop::matrix, 4, 2, 2, 64, 32, 4, 8, 128, 2}; };
  const Tensor got = run(graph_, narrow, inputs);
  const Tensor plain = run(graph_, plain_target(), inputs);
  for (int64_t index = 0; index < exact.size(); ++index) {
    // A sum that overflows on its way is infinite, or NaN, as it is in plain f32.
    const double want = std::isfinite(plain.at(index)) ? exact.at(index) : plain.at(index);
    if (got.at(index) == want || (std::isnan(want) && std::isnan(got.at(index)))) continue;
    ASSERT_NEAR(got.at(index), want, 1e-6 * std::abs(want) + kSize * 0x1p-150) << "element " << index;
  }
}

TEST_P(Matrix, SharedDepthRepeatsBitForBit) {
  graph_.out(matmul(graph_.in({49, 4608}), graph_.weights({4608, 64})));
  const Plan plan = make_plan(*graph_.ir(), target(Precision::f32), true);
  ASSERT_EQ(plan.steps.back().kernel.kind, "gemm_parts");
  Session session(compile_state(plan, test_device()));
  const std::vector<Tensor> inputs = graph_.draw_inputs();
  const Tensor first = session.run(inputs).front();
  EXPECT_TRUE(compare(first, reference::run(*graph_.ir(), inputs).front(), 1e-5).passed);
  for (int turn = 0; turn < 20; ++turn) ASSERT_TRUE(same_bits(session.run(inputs)[0], first));
}

}  // namespace
}  // namespace fusecl
