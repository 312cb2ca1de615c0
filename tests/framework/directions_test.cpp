// The order in which a GPU's kernels take their tiles.
#include <gmock/gmock.h>

#include "framework/plan.h"
#include "tests/support/device_check.h"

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

std::vector<bool> directions_of(const TestGraph& graph, const kernels::Target& target) {
  const Plan plan = make_plan(*graph.ir(), target, true);
  std::vector<bool> directions;
  for (const kernels::Step& step : std::span(plan.steps).subspan(plan.first_run_step))
    directions.push_back(step.is_backwards);
  return directions;
}

TEST(Directions, AlternateOnlyAlongTensorsThatOutgrowTheCache) {
  const kernels::Target target = test_target(has_matrix_units() ? KernelClass::matrix : KernelClass::desktop);
  EXPECT_THAT(directions_of(three_steps(30001), target), testing::Each(false));
  const TestGraph large = three_steps(70001);
  EXPECT_THAT(directions_of(large, target), testing::ElementsAre(false, true, false));
  EXPECT_TRUE(matches_reference(large, target));
}

}  // namespace
}  // namespace fusecl
