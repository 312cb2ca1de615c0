// The order in which a GPU's kernels take their tiles.
#include <gmock/gmock.h>

#include "framework/plan.h"
#include "tests/support/device_check.h"
#include "tests/support/plans.h"

namespace fusecl {
namespace {

/// Two products and a softmax, each of which reads the result before it.
TestGraph three_steps(int64_t rows) {
  TestGraph graph;
  const auto product = [&] { return matmul(graph.in({rows, 8}), graph.weights({8, 128})); };
  const Value first = product();
  graph.out(softmax(relu(first + product())));
  return graph;
}

kernels::Target gpu_target() {
  return test_target(has_matrix_units() ? KernelClass::matrix : KernelClass::desktop);
}

std::vector<bool> directions_of(const TestGraph& graph, const kernels::Target& target) {
  const Plan plan = make_plan(*graph.ir(), target, true);
  std::vector<bool> directions;
  for (const kernels::Step& step : std::span(plan.steps).subspan(plan.first_run_step))
    directions.push_back(step.is_backwards);
  return directions;
}

TEST(Directions, AlternateOnlyAlongTensorsThatOutgrowTheCache) {
  const kernels::Target target = gpu_target();
  EXPECT_THAT(directions_of(three_steps(30001), target), testing::Each(false));
  const TestGraph large = three_steps(70001);
  EXPECT_THAT(directions_of(large, target), testing::ElementsAre(false, true, false));
  EXPECT_TRUE(matches_reference(large, target));
}

TEST(Directions, ReachEntryPointsAndPanels) {
  const auto source = [](const kernels::Target& target) {
    return make_plan(*three_steps(70001).ir(), target, true).program.source;
  };
  EXPECT_EQ(occurrences_in(source(test_target(KernelClass::desktop)), " - get_group_id(0)"), 1);
  EXPECT_THAT(source(described_gpu(MatrixUnits::wgmma)),
              testing::ContainsRegex("define IS_BACKWARDS 1.*define CREW_ROWS 64\n.*FIRST_ROW"));
}

TEST(Directions, EachCallStartsAtItsOwnLastTile) {
  TestGraph graph;
  for (const int64_t lists : {8400, 8300}) graph.out(top_k(tanh(graph.in({lists, 1024})), 1));
  EXPECT_THAT(directions_of(graph, gpu_target()), testing::ElementsAre(false, true, false, true));
  EXPECT_TRUE(matches_reference(graph, gpu_target()));
}

}  // namespace
}  // namespace fusecl
