// Sessions and validation, on one small residual network.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

using testing::HasSubstr;

TestGraph network(int64_t batch = 1) {
  TestGraph graph;
  const Value image = graph.in({batch, 7, 7, 5});
  graph.set_layer_name("stem");
  const Value stem = relu(conv2d(image, graph.weights({5, 3, 3, 5}), {}, {.padding = Padding::same}) + image);
  graph.set_layer_name("block");
  const Value block = stem + conv2d(stem, graph.weights({5, 1, 1, 5}));
  graph.set_layer_name("head");
  graph.out(fully_connected(flatten(block), graph.weights({3, 245})));
  return graph;
}

TEST(Session, KeepsNoStateBetweenRuns) {
  const TestGraph graph = network();
  Session session = compile(graph, test_device());
  const std::vector<double> first = elements(session.run(graph.draw_inputs(1))[0]);
  EXPECT_NE(elements(session.run(graph.draw_inputs(2))[0]), first);
  session.run({Tensor::filled(graph.inputs()[0].type, NAN)});
  EXPECT_EQ(elements(session.run(graph.draw_inputs(1))[0]), first);
}

TEST(Session, RunsInPlaceAndLeavesItsInputIntact) {
  const TestGraph graph = network();
  Session session = compile(graph, test_device());
  const Tensor image = graph.draw_inputs(1)[0];
  const std::vector<double> expected = elements(session.run({image})[0]);
  session.run(graph.draw_inputs(2));
  std::ranges::copy(image.bytes(), session.input(0).bytes().begin());
  session.run_in_place();
  EXPECT_EQ(elements(session.output(0)), expected);
  session.run_on_device();
  EXPECT_EQ(session.profile().size(), session.inspection().kernels.size());
  session.run_in_place();
  EXPECT_EQ(elements(session.output(0)), expected);
  EXPECT_EQ(elements(session.input(0)), elements(image));
}

TEST(Session, ABatchEqualsItsSingleRuns) {
  Session single = compile(network(), test_device());
  for (const int64_t batch : {2, 3, 5}) {
    const TestGraph graph = network(batch);
    Tensor images = graph.draw_inputs()[0];
    const std::vector<double> together = elements(compile(graph, test_device()).run({images})[0]);
    for (int64_t item = 0; item < batch; ++item) {
      const Tensor image = Tensor::wrap(single.inputs()[0].type, &images.data<float>()[item * 245]);
      EXPECT_THAT(elements(single.run({image})[0]), are({&together[item * 3], &together[item * 3] + 3}, 1e-3));
    }
  }
}

TEST(Session, NamesAWrongInput) {
  Session session = compile(network(), test_device());
  EXPECT_THAT(error_of([&] {
                session.run({Tensor(TensorType{DataType::f32, {1, 7, 7, 3}})});
              }),
              HasSubstr("'in0' must be f32[1, 7, 7, 5], but is f32[1, 7, 7, 3]"));
  EXPECT_THAT(error_of([&] { session.run({}); }), HasSubstr("takes 1 inputs"));
  EXPECT_THROW(session.output(1), InvalidError);
}

/// Validates with the last element of group 1 replaced.
ValidationReport validate_with_fault(const std::function<double(double)>& fault) {
  return validate(network(), test_device(), {}, {.on_group = [&](size_t group, Tensor& result) {
                    if (group == 1) result.set(result.size() - 1, fault(result.at(result.size() - 1)));
                  }});
}

TEST(Validate, PassesARightGraph) {
  const ValidationReport report = validate_with_fault([](double value) { return value; });
  EXPECT_TRUE(report.passed()) << to_string(report);
  EXPECT_EQ(report.groups.size(), 3);
}

TEST(Validate, NamesTheGroupWithAFaultInOneEdgeElement) {
  const ValidationReport report = validate_with_fault([](double value) { return value + 0.01; });
  ASSERT_EQ(report.first_mismatch(), 1);
  EXPECT_EQ(report.groups[1].comparison.worst_index, 244);
  EXPECT_THAT(to_string(report),
              HasSubstr("group 1 is the first that goes wrong.\n  layers:    block\n  operators: conv, add"));
}

TEST(Validate, NeverTakesNanForANumber) {
  EXPECT_EQ(validate_with_fault([](double) { return NAN; }).first_mismatch(), 1);
  const Tensor number({1}, std::vector<float>{1});
  const Tensor nan({1}, std::vector<float>{NAN});
  EXPECT_FALSE(compare(nan, number, INFINITY).passed);
  EXPECT_FALSE(compare(number, nan, INFINITY).passed);
  EXPECT_TRUE(compare(nan, nan, 0).passed);
}

TEST(Validate, FailsALoneWrongElementThatTheNormHides) {
  const Tensor want = Tensor::filled({DataType::f32, {1000000}}, 1);
  Tensor got = want.clone();
  got.set(5, 0);
  const Comparison comparison = compare(got, want, 2e-3);
  EXPECT_LT(comparison.error, 2e-3);
  EXPECT_FALSE(comparison.passed);
}

}  // namespace
}  // namespace fusecl
