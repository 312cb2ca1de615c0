// Plans stay within the least that OpenCL promises of a device.
#include <gmock/gmock.h>

#include "framework/plan.h"
#include "tests/support/device_check.h"
#include "tests/support/plans.h"

namespace fusecl {
namespace {

class DeviceLimits : public testing::Test {
 protected:
  DeviceLimits() { target_.kernel_class = KernelClass::desktop; }

  std::vector<kernels::Step> steps() const { return make_plan(*graph_.ir(), target_, true).steps; }

  Value with_side_inputs(Value x, int count) {
    for (int index = 0; index < count; ++index) x = x + graph_.in(x.shape());
    return x;
  }

  void expect_1024_bytes_of_arguments() const {
    constexpr size_t kBytesOfOperand = 16;
    for (const kernels::Step& step : steps())
      EXPECT_LE(step.kernel.operands.size() * kBytesOfOperand, 1024) << step.kernel.kind;
  }

  TestGraph graph_;
  kernels::Target target_ = described_gpu(MatrixUnits::none);
};

TEST_F(DeviceLimits, ArgumentsOfAProductWithItsWindow) {
  const Value wide = with_side_inputs(conv2d(graph_.in({1, 8, 8, 8}), graph_.weights({32, 1, 1, 8})), 35);
  graph_.out(with_side_inputs(depthwise_conv2d(wide, graph_.weights({1, 3, 3, 32})), 35));
  expect_1024_bytes_of_arguments();
}

TEST_F(DeviceLimits, ArgumentsOfAttentionAndRows) {
  Value scores = matmul(graph_.in({2, 16, 8}), graph_.in({2, 8, 16}));
  for (int mask = 0; mask < 10; ++mask)
    scores = select(graph_.in(scores.shape(), DataType::boolean), scores, graph_.in(scores.shape()));
  graph_.out(with_side_inputs(matmul(softmax(scores), graph_.in({2, 16, 8})), 70));
  graph_.out(with_side_inputs(softmax(with_side_inputs(graph_.in({4, 32}), 70)), 70));
  EXPECT_EQ(steps().front().kernel.kind, "attention");
  expect_1024_bytes_of_arguments();
}

TEST_F(DeviceLimits, LocalMemoryOfTheEmbeddedProfile) {
  target_.device.local_memory_bytes = 1024;
  const Value x = graph_.in({2, 4096});
  graph_.out(softmax(x));
  graph_.out(top_k(x, 5));
  graph_.out(matmul(x, graph_.weights({4096, 64})));
  graph_.out(matmul(softmax(matmul(graph_.in({1, 16, 8}), graph_.in({1, 8, 512}))), graph_.in({1, 512, 8})));
  for (const kernels::Step& step : steps()) EXPECT_LE(step.kernel.scratch_bytes, 1024) << step.kernel.kind;
}

}  // namespace
}  // namespace fusecl
