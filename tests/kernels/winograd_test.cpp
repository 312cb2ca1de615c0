// Convolutions of 3 x 3 by Winograd's method.
#include <algorithm>
#include <cmath>

#include "framework/plan.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

class WinogradTest : public testing::Test {
 protected:
  void SetUp() override {
    if (target_.device.is_gpu) GTEST_SKIP() << "Winograd's method needs a CPU's stack";
  }

  Value conv(const Value& x, int64_t outputs, const ConvOptions& options = {.padding = Padding::same}) {
    return conv2d(x, graph_.weights({outputs, 3, 3, x.dim(3)}), graph_.weights({outputs}), options);
  }
  int64_t uses() const {
    return std::ranges::count(make_plan(*graph_.ir(), target_, true).inspection.kernels, "gemm_winograd",
                              &KernelSummary::kind);
  }

  TestGraph graph_;
  kernels::Target target_ = test_target(KernelClass::cpu);
};

TEST_F(WinogradTest, MatchesAtOddSizesAndEdges) {
  const Value x = graph_.in({2, 9, 11, 32});
  graph_.out(relu(conv(x, 32) + x));
  graph_.out(conv(graph_.in({1, 13, 18, 48}), 75, {}));
  graph_.out(conv(graph_.in({3, 7, 7, 256}), 96));
  EXPECT_EQ(uses(), 3);
  EXPECT_TRUE(matches_reference(graph_, target_));
}

TEST_F(WinogradTest, KeepsNaNInsideItsWindows) {
  graph_.out(conv(graph_.in({1, 12, 12, 32}), 32));
  std::vector<Tensor> inputs = graph_.draw_inputs();
  for (const int64_t pixel : {2 * 12 + 2, 7 * 12 + 9}) inputs[0].set(pixel * 32, NAN);
  EXPECT_EQ(uses(), 1);
  EXPECT_TRUE(matches_reference(graph_, target_, inputs));
}

TEST_F(WinogradTest, LeavesOtherConvolutionsAlone) {
  const Value x = graph_.in({1, 16, 16, 32});
  graph_.out(conv(x, 32, {.stride = {2, 2}}));
  graph_.out(conv(x, 32, {.dilation = {1, 2}}));
  graph_.out(conv2d(x, graph_.in({32, 3, 3, 32}), {}));
  graph_.out(conv(graph_.in({1, 4, 4, 64}), 64));
  EXPECT_EQ(uses(), 0);
}

}  // namespace
}  // namespace fusecl
