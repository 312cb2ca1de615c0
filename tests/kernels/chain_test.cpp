// Many layers in one launch.
#include "kernels/nvidia/chain.h"

#include <gmock/gmock.h>

#include <thread>

#include "framework/session_state.h"
#include "tests/support/checks.h"
#include "tests/support/device_check.h"
#include "tests/support/plans.h"

namespace fusecl {
namespace {

/// Each layer reads what other work-groups wrote, at addresses that earlier layers used too.
TestGraph deep_network() {
  TestGraph graph;
  Value x = graph.in({1, 20, 20, 32});
  for (int block = 0; block < 8; ++block) {
    const Value mixed =
        tanh(conv2d(x, graph.weights({32, 3, 3, 32}, DataType::f32, 0.1), {}, {.padding = Padding::same}));
    x = layer_norm(
        x + depthwise_conv2d(mixed, graph.weights({1, 5, 5, 32}, DataType::f32, 0.2), {}, {.padding = Padding::same}));
  }
  graph.out(x);
  return graph;
}

TEST(Chain, IsPlannedOnlyWhereProgressIsKnown) {
  kernels::Target target{.device = {.compute_units = 132, .max_group_size = 1024, .local_memory_bytes = 49152}};
  const Plan portable = make_plan(*deep_network().ir(), target, true);
  EXPECT_EQ(portable.launches.size(), portable.inspection.kernels.size());
  EXPECT_THAT(portable.program.source, testing::Not(testing::HasSubstr("atom.")));

  target.kernel_class = KernelClass::matrix;
  target.device.matrix_units = MatrixUnits::mma_sync;
  target.device.matrix_memory_bytes = 49152;
  const Plan chained = make_plan(*deep_network().ir(), target, true);
  ASSERT_EQ(chained.launches.size(), 1);
  EXPECT_EQ(chained.launches[0].first, chained.first_run_step);
  EXPECT_EQ(chained.launches[0].end, chained.steps.size());
  EXPECT_TRUE(chained.chain_state);
}

/// Every layer has a width of its own, and so a body of its own.
TestGraph varied_network() {
  TestGraph graph;
  Value x = graph.in({16, 8});
  for (int64_t width = 9; width < 70; ++width)
    x = tanh(matmul(x, graph.weights({x.dim(1), width}, DataType::f32, 0.2)));
  graph.out(x);
  return graph;
}

TEST(Chain, GivesEachCallItsOwnNumberOfTiles) {
  TestGraph graph;
  for (const int64_t lists : {4, 9}) graph.out(top_k(graph.in({lists, 64}), 3));
  const std::string source = make_plan(*graph.ir(), described_gpu(MatrixUnits::wgmma), true).program.source;
  EXPECT_EQ(occurrences_in(source, "FOR_EACH_TILE(4,"), 1);
  EXPECT_EQ(occurrences_in(source, "FOR_EACH_TILE(9,"), 1);
}

TEST(Chain, ManyBodiesAreSharedOutAmongDispatchers) {
  const Plan plan = make_plan(*varied_network().ir(), described_gpu(MatrixUnits::wgmma), true);
  ASSERT_EQ(plan.launches.size(), 2);
  EXPECT_EQ(plan.launches[0].end, plan.launches[1].first);
  for (const int dispatcher : {0, 1}) {
    const std::string name = kernels::dispatcher_name(dispatcher);
    for (size_t step = plan.launches[dispatcher].first; step < plan.launches[dispatcher].end; ++step)
      EXPECT_EQ(plan.program.entries[step], name);
    EXPECT_THAT(plan.program.source, testing::HasSubstr("#define DISPATCHER " + name + "\n"));
  }
}

TEST(Chain, ALargeLayerKeepsALaunchOfItsOwn) {
  TestGraph graph;
  const auto small_layers = [](const Value& x) { return softmax(softmax(softmax(x), {.axis = 0})); };
  const Value large = small_layers(graph.in({8, 64})) * graph.in({40000, 8, 64});
  graph.out(large);
  graph.out(small_layers(gather(large, graph.scalar(7, DataType::i32), 0)));
  const Plan plan = make_plan(*graph.ir(), described_gpu(MatrixUnits::wgmma), true);
  ASSERT_EQ(plan.launches.size(), 3);
  EXPECT_EQ(plan.launches[1].end - plan.launches[1].first, 1);
  EXPECT_EQ(plan.inspection.kernels[plan.launches[1].first - plan.first_run_step].result.shape, large.shape());
}

class ChainOnDevice : public testing::Test {
 protected:
  void SetUp() override {
    if (test_device().info().kernel_class != KernelClass::matrix) GTEST_SKIP() << "chains need an NVIDIA GPU";
  }

  TestGraph graph_ = deep_network();
};

TEST_F(ChainOnDevice, SessionsSideBySideRepeatTheBitsOfSeparateLaunches) {
  const auto apart = compile_state(graph_, test_device(), {});
  ASSERT_EQ(apart->plan().launches.size(), 1);
  std::vector<std::vector<double>> expected;
  for (const uint32_t seed : {0, 1}) {
    apart->set_inputs(graph_.draw_inputs(seed));
    apart->with_device(true, [&] {
      for (size_t step = apart->plan().first_run_step; step < apart->plan().steps.size(); ++step)
        apart->executable().enqueue_step(apart->queue(), step);
    });
    expected.push_back(elements(apart->output_views[0]));
  }
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Session session = compile(graph_, test_device());
      for (uint32_t run = 0; run < 200; ++run)
        ASSERT_EQ(elements(session.run(graph_.draw_inputs(run % 2))[0]), expected[run % 2]);
    });
  }
}

TEST_F(ChainOnDevice, DispatchersFollowEachOther) {
  EXPECT_TRUE(validate(varied_network(), test_device()).passed());
}

TEST_F(ChainOnDevice, AnExpiredWaitFallsBackToSeparateLaunches) {
  const auto session = compile_state(graph_, test_device(), {});
  session->set_inputs(graph_.draw_inputs());
  session->run(true);
  const std::vector<double> expected = elements(session->output_views[0]);

  // With the count of finished slots one short, the first wait can only expire.
  const kernels::Address state = session->plan().chain_state.value();
  session->with_device(false, [&] {
    session->poison();
    session->queue().enqueueFillBuffer(session->executable().binding(state.buffer).buffer, cl_int{-1},
                                       state.offset + kernels::nvidia::kDoneOffset, 4);
  });
  session->run(true);
  EXPECT_FALSE(session->may_wait());
  EXPECT_EQ(elements(session->output_views[0]), expected);
}

}  // namespace
}  // namespace fusecl
