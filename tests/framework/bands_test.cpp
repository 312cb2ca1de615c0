// Launches that carry bands of rows through several steps.
#include <cmath>

#include "framework/session_state.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

class BandsTest : public testing::Test {
 protected:
  Value conv(const Value& x, int64_t outputs, int64_t size, const ConvOptions& options = {.padding = Padding::same}) {
    const double scale = 2 / std::sqrt(static_cast<double>(size * size * x.dim(3)));
    return conv2d(x, graph_.weights({outputs, size, size, x.dim(3)}, DataType::f32, scale), graph_.weights({outputs}),
                  options);
  }
  Value depthwise(const Value& x, const ConvOptions& options = {.padding = Padding::same}) {
    return depthwise_conv2d(x, graph_.weights({1, 3, 3, x.dim(3)}), {}, options);
  }
  Value dense(const Value& x, int64_t outputs) {
    return fully_connected(x, graph_.weights({outputs, x.shape().back()}, DataType::f32, 0.2),
                           graph_.weights({outputs}));
  }
  Value inverted_residual(const Value& x) {
    return x + conv(relu(depthwise(relu(conv(x, 6 * x.dim(3), 1)))), x.dim(3), 1);
  }

  /// The cheapest plan depends on the vectors and the cache, so these are fixed.
  Plan plan(int cores) const {
    const DeviceInfo cpu{
        .compute_units = cores, .vector_width = 16, .vector_registers = 32, .local_memory_bytes = 1 << 20};
    return make_plan(*graph_.ir(), {cpu, KernelClass::cpu}, true);
  }

  TestGraph graph_;
  std::map<std::string, int> banded_;
};

TEST_F(BandsTest, CarryEveryKindOfWindowWithItsHalo) {
  Value x = relu(conv(graph_.in({1, 301, 23, 3}), 32, 3, {.stride = {2, 1}, .padding = Padding::same}));
  x = x + relu(conv(x, 32, 3));
  x = depthwise(x, {.dilation = {2, 1}, .padding = Padding::same});
  x = max_pool(conv(x, 21, 1), {.window = {2, 2}});
  graph_.out(softmax(resize_bilinear(x, 181, 13)));
  EXPECT_TRUE(launches_match_steps(graph_, eager_cpu(3), banded_));
  for (const char* kind : {"gemm_register", "depthwise", "pool", "resample", "rows"})
    EXPECT_GT(banded_[kind], 0) << kind;
  // With shorter vectors the cost model may keep it out of the bands.
  if (eager_cpu(3).vector_width() == 16) {
    EXPECT_GT(banded_["gemm_winograd"], 0);
  }
}

TEST_F(BandsTest, CarryQueriesFromAttentionToTheNextKeys) {
  Value x = graph_.in({123, 32});
  for (int layer = 0; layer < 2; ++layer) {
    x = x +
        matmul(softmax(matmul(dense(x, 32), transpose(dense(x, 32), {1, 0})) + graph_.in({123, 123})), dense(x, 32));
    x = x + dense(tanh(dense(x, 64)), 32);
  }
  graph_.out(x);
  EXPECT_TRUE(launches_match_steps(graph_, eager_cpu(2), banded_));
  EXPECT_EQ(banded_["attention"], 2);
}

TEST_F(BandsTest, StartWithTheCopyThatPutsChannelsLast) {
  graph_.out(max_pool(transpose(graph_.in({2, 21, 83, 51}), {0, 2, 3, 1}), {.window = {3, 3}}));
  EXPECT_TRUE(launches_match_steps(graph_, eager_cpu(3), banded_));
  EXPECT_EQ(banded_["copy"], 1);
}

TEST_F(BandsTest, AreFewerThanManyCoresWhereThatSavesLaunches) {
  Value x = graph_.in({1, 14, 14, 32});
  for (int block = 0; block < 3; ++block) x = inverted_residual(x);
  graph_.out(x);
  const Plan planned = plan(32);
  ASSERT_EQ(planned.launches.size(), 1);
  EXPECT_GT(planned.launches[0].groups, 1);
  EXPECT_LT(planned.launches[0].groups, 32);
  EXPECT_TRUE(launches_match_steps(graph_, eager_cpu(32), banded_));
  EXPECT_GT(banded_["depthwise"], 0);
}

TEST_F(BandsTest, KeepAWideTensorInTheCacheEvenOnOneCore) {
  graph_.out(inverted_residual(graph_.in({1, 128, 128, 16})));
  for (const int cores : {1, 2, 8}) {
    const Plan planned = plan(cores);
    ASSERT_EQ(planned.launches.size(), 1) << cores;
    EXPECT_EQ(planned.launches[0].groups, cores);
    EXPECT_EQ(planned.memory.slots.size(), 2);
    EXPECT_LE(planned.memory.slots_bytes, planned.target.cache_bytes());
  }
}

TEST_F(BandsTest, GiveEachElementOfALastingResultOneWriter) {
  const Value inner = conv(graph_.in({1, 64, 64, 16}), 64, 1);
  graph_.out(inner);
  graph_.out(depthwise(inner));
  const Plan planned = plan(2);
  const Flow flow(planned.layout, planned.steps);
  EXPECT_FALSE(cut_into_bands(flow, planned.first_run_step, planned.steps.size(), 2));
  EXPECT_TRUE(cut_into_bands(flow, planned.first_run_step + 1, planned.steps.size(), 2));
}

TEST_F(BandsTest, AreEachTakenOnceInEveryRun) {
  // With more work-groups than threads, a thread takes several runs, and not always the same.
  graph_.out(inverted_residual(graph_.in({1, 70, 16, 8})));
  const auto session = compile_state(make_plan(*graph_.ir(), eager_cpu(7), true), test_device());
  ASSERT_FALSE(session->plan().launches.front().bands.empty());
  session->set_inputs(graph_.draw_inputs());
  session->run(true);
  const Tensor first = session->output_views[0].clone();
  for (int run = 0; run < 200; ++run) {
    session->with_device(false, [&] { session->poison(); });
    session->run(true);
    ASSERT_TRUE(compare(session->output_views[0], first, 0).passed) << "run " << run;
  }
}

TEST_F(BandsTest, LeaveTinyLayersToOneCore) {
  graph_.out(inverted_residual(inverted_residual(graph_.in({1, 8, 8, 8}))));
  const Plan planned = plan(2);
  ASSERT_EQ(planned.launches.size(), 1);
  EXPECT_EQ(planned.launches[0].groups, 1);
}

}  // namespace
}  // namespace fusecl
