// Scalar operations, broadcasts and addressing in epilogues.
#include <climits>
#include <cmath>

#include "graph/api/append.h"
#include "graph/reference/reference.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

class Expressions : public KernelTest {
 protected:
  /// Each output is a function of the one input, which holds `values`. Its every element must be the reference's to
  /// within `relative` of its size plus `absolute`.
  void expect_accurate(const std::vector<float>& values, double relative, double absolute) const {
    const std::vector inputs{Tensor({std::ssize(values)}, values)};
    const std::vector<Tensor> got = compile(graph_, test_device(), {.kernels = GetParam()}).run(inputs);
    const std::vector<Tensor> want = reference::run(*graph_.ir(), inputs);
    for (size_t function = 0; function < got.size(); ++function) {
      for (int64_t index = 0; index < got[function].size(); ++index) {
        const double wanted = want[function].at(index);
        const double value = got[function].at(index);
        const bool is_close =
            std::isfinite(wanted) && std::abs(value - wanted) <= relative * std::abs(wanted) + absolute;
        ASSERT_TRUE(is_close || value == wanted || (std::isnan(value) && std::isnan(wanted)))
            << "function " << function << " of " << values[index] << " is " << value << ", not " << wanted;
      }
    }
  }
};
FUSECL_FOR_KERNEL_CLASSES(Expressions, KernelClass::cpu, KernelClass::desktop, KernelClass::matrix);

TEST_P(Expressions, UnaryFunctionsAreAccurateEverywhere) {
  std::vector<float> values{0,      -0.0F,  NAN,   INFINITY, -INFINITY, 0.5,  1.5,   -2.5,
                            1e-20F, -1e-8F, 88.7F, 88.8F,    -80,       -200, 3e38F, -3e38F};
  for (int step = 0; step < 2000; ++step) values.push_back(static_cast<float>(step - 1000) * 0.0113F);
  const Value x = graph_.in({std::ssize(values)});
  const std::vector<Value> results{
      exp(x),         sigmoid(x),    tanh(x),         erf(x),          softplus(x),
      elu(x),         log(x),        sqrt(x),         rsqrt(x),        abs(x),
      round(x),       floor(x),      ceil(x),         relu(x),         clamp(x, -INFINITY, 6),
      prelu(x, 0.25), pow(x, -0.75), pow(x, x * 0.1), pow(x * 1e4, 7), pow(2, x)};
  for (const Value& result : results) graph_.out(result);
  expect_accurate(values, 6e-7, 1e-37);
}

TEST_P(Expressions, HalfResultsAreRightToTheirLastPlace) {
  std::vector<float> values{0, NAN, INFINITY, -INFINITY, 1e-4F, -200, 3e38F, -3e38F};
  for (int step = 0; step < 2000; ++step) values.push_back(static_cast<float>(step - 1000) * 0.0101F);
  const Value x = graph_.in({std::ssize(values)});
  for (const Value& result : {exp(x), sigmoid(x), erf(x)}) graph_.out(cast(result, DataType::f16));
  expect_accurate(values, 0x1p-10, 0x1p-22);
}

TEST_P(Expressions, IntegersAtTheirLimits) {
  const std::vector<int32_t> edges{0, 1, -1, 7, -7, 7984, -7984, 300, INT_MAX, INT_MIN, 1 << 30, -3};
  const Value a = graph_.in({12, 1}, DataType::i32);
  const Value b = graph_.in({12}, DataType::i32);
  graph_.out(a / b);
  graph_.out(floor_divide(a, b));
  graph_.out(select(logical_or(less(a, b), equal(a, 7)), a * b, abs(a) - b));
  graph_.out(cast(a + b, DataType::i8) * cast(b, DataType::i8));
  graph_.out(cast(a, DataType::i64) * cast(b, DataType::i64) / 3);
  graph_.out(cast(cast(a, DataType::f32) / cast(b, DataType::f32), DataType::i32));
  const Value shifts =
      graph_.constant(Tensor({12}, std::vector<int32_t>{0, -1, -2, -9, -9, -20, -31, -30, -5, -3, -7, -12}));
  graph_.out(append(ir::ScalarOp::requantize, {a, graph_.scalar(1583594044, DataType::i32), shifts}));
  EXPECT_TRUE(matches({Tensor({12, 1}, edges), Tensor({12}, edges)}));
}

TEST_P(Expressions, BroadcastsOnEitherSideOfTheAccumulator) {
  for (const int64_t channels : {1, 3, 4, 5}) {
    Value x = matmul(graph_.in({2, 3, 6, 7}), graph_.weights({7, channels}));
    x = graph_.in({1, 3, 6, channels}) - x;
    x = prelu(x, graph_.in({2, 1, 1, channels})) / (abs(graph_.in({6, 1})) + 1);
    graph_.out(prelu(graph_.in({channels}), x) - graph_.in({2, 1, 1, 1}) / (x * x + 1));
  }
  EXPECT_EQ(inspect(graph_, test_device(), {.kernels = GetParam()}).kernels.size(), 4 + 4);  // abs(in) + 1 is narrower.
  EXPECT_TRUE(matches());
}

TEST_P(Expressions, MovementIsAddressing) {
  const Value x = graph_.in({2, 6, 5, 8});
  graph_.out(pad(x, {.before = {0, 1, 0, 0}, .after = {0, 0, 2, 12}, .value = 3}) + graph_.in({20}));
  graph_.out(pad(x, {.before = {0, 0, 0, 3}, .after = {1, 0, 0, 2}}));
  graph_.out(reshape(transpose(slice(x, 1, 5, 0, -2), {3, 0, 2, 1}), {8, 30}));
  graph_.out(concatenate({relu(x), x, transpose(tanh(graph_.in({2, 3, 6, 5})), {0, 2, 3, 1})}, 3));
  // The side input's axes cut across the product's rows and columns.
  graph_.out(reshape(matmul(graph_.in({6, 4}), graph_.weights({4, 10})), {15, 4}) * graph_.in({15, 1}));
  graph_.out(x);
  graph_.out(graph_.weights({3}));
  EXPECT_TRUE(matches());
}

}  // namespace
}  // namespace fusecl
