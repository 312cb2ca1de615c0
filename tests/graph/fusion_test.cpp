// What is fused, and the reasons for what is not. No device is needed.
#include <gmock/gmock.h>

#include "framework/plan.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Fusion : public testing::Test {
 protected:
  Value convolved(const Value& x) { return conv2d(x, graph_.weights({8, 3, 3, 8}), {}, {.padding = Padding::same}); }
  Inspection plan(bool fusion = true) const { return make_plan(*graph_.ir(), {}, fusion).inspection; }

  /// Each kernel's operators, as in "conv add".
  std::vector<std::string> kernels(bool fusion = true) const {
    std::vector<std::string> lines;
    for (const KernelSummary& kernel : plan(fusion).kernels) {
      std::string& line = lines.emplace_back();
      for (const std::string& name : kernel.operators) line += (line.empty() ? "" : " ") + name;
    }
    return lines;
  }

  TestGraph graph_;
  Value x_ = graph_.in({1, 6, 6, 8});
};

TEST_F(Fusion, TakesDiamondsResidualsAndTheirSideExpressions) {
  graph_.out(relu(silu(convolved(x_)) + tanh(x_)));
  EXPECT_THAT(kernels(), ElementsAre(testing::AllOf(HasSubstr("conv sigmoid multiply"), HasSubstr("tanh"))));
  EXPECT_EQ(plan().kernels[0].stop_reason, "");
  EXPECT_EQ(kernels(false).size(), 6);
}

TEST_F(Fusion, HasNoLimitOnLength) {
  Value y = convolved(x_);
  for (int step = 0; step < 1000; ++step) y = tanh(y) + 0.5;
  graph_.out(y);
  EXPECT_EQ(kernels().size(), 1);
}

TEST_F(Fusion, StopsAtAnOutput) {
  const Value inner = convolved(x_);
  graph_.out(inner);
  graph_.out(tanh(inner));
  EXPECT_THAT(kernels(), ElementsAre("conv", "tanh"));
  EXPECT_THAT(plan().kernels[0].stop_reason, HasSubstr("is an output"));
}

TEST_F(Fusion, StopsAtASecondReader) {
  const Value inner = convolved(x_);
  graph_.out(tanh(inner) + convolved(inner));
  EXPECT_THAT(kernels(), ElementsAre("conv", testing::AllOf(HasSubstr("conv"), HasSubstr("tanh"), HasSubstr("add"))));
  EXPECT_THAT(plan().kernels[0].stop_reason, HasSubstr("2 readers"));
}

TEST_F(Fusion, GivesOneAddToOneOfTwoConvolutions) {
  graph_.out(convolved(x_) + convolved(graph_.in({1, 6, 6, 8})));
  EXPECT_THAT(kernels(), ElementsAre("conv", "conv add"));
  EXPECT_THAT(plan().kernels[0].stop_reason, HasSubstr("fused into another kernel"));
}

TEST_F(Fusion, GivesEachTermOfARunningSumToItsProducer) {
  Value sum = x_;
  for (int term = 0; term < 3; ++term) sum = tanh(sum + convolved(graph_.in({1, 6, 6, 8})));
  graph_.out(sum);
  EXPECT_THAT(kernels(), ElementsAre("conv add tanh", "conv add tanh", "conv add tanh"));
}

TEST_F(Fusion, StopsWhereTheShapeWidens) {
  graph_.out(convolved(x_) * graph_.in({3, 1, 1, 1}));
  EXPECT_THAT(kernels(), ElementsAre("conv", "multiply"));
  EXPECT_THAT(plan().kernels[0].stop_reason, HasSubstr("widens"));
}

TEST_F(Fusion, SplitsBeforeAKernelHasTooManyOperands) {
  Value sum = convolved(x_);
  for (int step = 0; step < 100; ++step) sum = sum + graph_.in(x_.shape());
  graph_.out(sum);
  EXPECT_EQ(kernels().size(), 3);
  EXPECT_THAT(plan().kernels[0].stop_reason, HasSubstr("too many tensors"));
}

TEST_F(Fusion, MakesOneKernelOfANormalisationInPrimitives) {
  const Value centred = x_ - reduce_mean(x_, {.axes = {3}, .keep_dims = true});
  const Value variance = reduce_mean(centred * centred, {.axes = {3}, .keep_dims = true});
  graph_.out(softmax(centred * rsqrt(variance + 1e-5) * graph_.weights({8})));
  EXPECT_EQ(kernels().size(), 1);
}

TEST_F(Fusion, SplitsBeforeAKernelMakesTooManyPasses) {
  Value y = x_;
  for (int step = 0; step < 10; ++step) y = softmax(y);
  graph_.out(y);
  EXPECT_EQ(kernels().size(), 3);
  EXPECT_THAT(plan().kernels[0].stop_reason, HasSubstr("one pass too many"));
}

TEST_F(Fusion, KeepsAReductionFromBroadcastingAlongAnotherAxis) {
  const Value square = graph_.in({6, 6});
  graph_.out(square - reduce_sum(square, {.axes = {1}}));
  EXPECT_THAT(kernels(), ElementsAre("reduce_sum", "subtract"));
}

TEST_F(Fusion, ProducersStoreIntoConcatenationsAndTransposes) {
  graph_.out(transpose(concatenate({convolved(x_), tanh(x_)}, 3), {0, 3, 1, 2}));
  EXPECT_THAT(kernels(), ElementsAre("conv", "tanh"));
  EXPECT_EQ(plan().arena_bytes, 0);
}

TEST_F(Fusion, AResidualIsOverwrittenOnlyWhenItDies) {
  const Value skip = convolved(x_);
  graph_.out(convolved(convolved(convolved(skip)) + skip));
  // The sum takes the place of `skip`, so no more than two tensors are ever alive.
  EXPECT_EQ(plan().arena_bytes, 2 * x_.type().byte_size());
  EXPECT_EQ(plan().arena_no_reuse_bytes, 3 * x_.type().byte_size());
}

TEST_F(Fusion, NamesNeverReachKernelSource) {
  graph_.set_layer_name("*/ evil(); /*");
  graph_.out(convolved(x_));
  EXPECT_THAT(plan().kernels[0].layers, ElementsAre("*/ evil(); /*"));
  EXPECT_THAT(plan().source, testing::Not(HasSubstr("evil")));
}

}  // namespace
}  // namespace fusecl
