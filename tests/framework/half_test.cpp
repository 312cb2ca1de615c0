// What half cannot hold: it is kept in f32, or `validate` names it.
#include <gmock/gmock.h>

#include "tests/support/checks.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ValidationReport validate_in_half(const Graph& graph, std::vector<std::string> keep_f32 = {}) {
  return validate(graph, test_device(), {},
                  {.compile = {.precision = Precision::f16, .keep_f32 = std::move(keep_f32)}});
}

/// A chain of products, each named, whose results are about `scale` times their operands.
TestGraph chain(const std::vector<std::pair<std::string, double>>& layers) {
  TestGraph graph;
  Value x = graph.in({4, 8});
  for (const auto& [name, scale] : layers) {
    graph.set_layer_name(name);
    x = matmul(x, graph.weights({8, 8}, DataType::f32, scale));
  }
  graph.out(x);
  return graph;
}

TEST(Half, WeightsOutsideItsRangeStayF32) {
  for (const double scale : {1e6, 1e-9}) {
    const ValidationReport report = validate_in_half(chain({{"first", 1}, {"last", scale}}));
    EXPECT_TRUE(report.passed()) << to_string(report);
  }
}

TEST(Half, ValidateNamesEveryLayerToKeep) {
  const TestGraph graph =
      chain({{"calm", 1e3}, {"it's large", 1e3}, {"larger", 10}, {"back", 1e-7}, {"tiny", 1e-8}, {"last", 1}});
  const ValidationReport report = validate_in_half(graph);
  EXPECT_THAT(report.layers_beyond_half, ElementsAre("it's large", "larger", "tiny"));
  EXPECT_THAT(to_string(report), HasSubstr("leaves the range of its type.\n  layers:    it's large\n"));
  EXPECT_THAT(to_string(report), HasSubstr(R"(--keep-f32='it'\''s large')"));

  const ValidationReport kept = validate_in_half(graph, report.layers_beyond_half);
  EXPECT_TRUE(kept.passed()) << to_string(kept);
}

TEST(Half, AKeptLayerAloneHasF32WeightsAndResults) {
  const TestGraph graph = chain({{"a", 1}, {"b", 1}, {"c", 1}});
  const auto plan_keeping = [&](std::vector<std::string> layers) {
    return inspect(graph, test_device(),
                   {.precision = Precision::f16, .kernels = KernelClass::cpu, .keep_f32 = std::move(layers)});
  };
  const Inspection kept = plan_keeping({"b"});
  EXPECT_EQ(kept.arena_tensors.at(0).data_type, DataType::f16);
  EXPECT_EQ(kept.arena_tensors.at(1).data_type, DataType::f32);
  EXPECT_GT(kept.constant_bytes, plan_keeping({}).constant_bytes);
  EXPECT_LT(kept.constant_bytes, plan_keeping({"a + b", "c"}).constant_bytes);
  EXPECT_THAT(error_of([&] { plan_keeping({"d"}); }), HasSubstr("no layer named 'd'"));
}

TEST(Half, AnOverflowThatFusionNeverStoresIsNoFault) {
  TestGraph graph;
  graph.out(sqrt(square(graph.in({4, 8}) * 5000)));
  const ValidationReport report = validate_in_half(graph);
  EXPECT_TRUE(report.passed()) << to_string(report);
}

}  // namespace
}  // namespace fusecl
