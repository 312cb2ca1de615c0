// The softmax operators, and long reductions.
#include <cmath>

#include "tests/support/placed_matrix.h"
#include "utils/shape.h"

namespace fusecl::operators {
namespace {

/// Far above exp's range, with every seventh masked.
Tensor draw_logits(const SoftmaxDescription& softmax) {
  Tensor logits = random_tensor({softmax.data_type, softmax.shape}, 1);
  for (int64_t index = 0; index < logits.size(); ++index)
    logits.set(index, index % 7 == 3 ? -HUGE_VAL : 1000 + 4 * logits.at(index));
  return logits;
}

Tensor by_loops(const SoftmaxDescription& softmax, const Tensor& logits) {
  const int axis = resolve_axis(softmax.axis, softmax.shape);
  const int64_t length = softmax.shape[axis];
  const int64_t inner = element_count(softmax.shape, axis + 1, logits.type().rank());
  Tensor result({DataType::f32, softmax.shape});
  for (int64_t line = 0; line < logits.size() / length; ++line) {
    const int64_t first = line / inner * length * inner + line % inner;
    const auto exponent = [&](int64_t step) { return softmax.beta * (logits.at(first + step * inner) - 1000); };
    double sum = 0;
    for (int64_t step = 0; step < length; ++step) sum += std::exp(exponent(step));
    for (int64_t step = 0; step < length; ++step)
      result.set(first + step * inner, softmax.log ? exponent(step) - std::log(sum) : std::exp(exponent(step)) / sum);
  }
  return result;
}

void expect_result(const SoftmaxDescription& softmax, const Tensor& logits, const Buffer& dst) {
  const bool is_half = softmax.data_type == DataType::f16;
  EXPECT_TRUE(is_close(test_queue().read(dst, logits.type()), by_loops(softmax, logits), is_half ? 2e-3 : 2e-5,
                       is_half ? 1e-4 : 1e-12))
      << to_string(logits.type());
}

TEST(SoftmaxOperator, OneKernelExceptForVeryLongRows) {
  for (const SoftmaxDescription& softmax : std::vector<SoftmaxDescription>{
           {.shape = {3, 21}, .beta = 0.5},
           {.data_type = DataType::f16, .shape = {2, 9, 5}, .axis = 1, .log = true, .kernels = KernelClass::desktop},
           {.shape = {1, 131101}, .beta = 2}}) {
    const Tensor logits = draw_logits(softmax);
    const Buffer dst(test_device(), logits.type().byte_size());
    Softmax whole = Softmax::configure(test_device(), softmax);
    whole.run(test_queue(), test_queue().upload(logits), dst);
    expect_result(softmax, logits, dst);
    EXPECT_EQ(whole.inspection().kernels.size() == 1, logits.size() < 1000);
  }
}

TEST(SoftmaxOperator, StageByStage) {
  for (const SoftmaxDescription& softmax : std::vector<SoftmaxDescription>{
           {.data_type = DataType::f16, .shape = {3, 21}, .beta = 0.5}, {.shape = {9, 3}, .axis = 0, .log = true}}) {
    const Device& device = test_device();
    const Tensor logits = draw_logits(softmax);
    const Buffer source = test_queue().upload(logits);
    const Buffer maxima(device, 3 * sizeof(float));
    const Buffer sums(device, 3 * sizeof(float));
    const Buffer terms(device, source.size());
    const Buffer dst(device, source.size());
    SoftmaxMaximum::configure(device, softmax).run(test_queue(), source, maxima);
    SoftmaxExponentials::configure(device, softmax).run(test_queue(), source, maxima, terms, sums);
    SoftmaxNormalization::configure(device, softmax).run(test_queue(), terms, sums, dst);
    expect_result(softmax, logits, dst);
  }
}

TEST(LongReductions, KeepTheirPrecision) {
  // One running f32 sum of this many 0.1s is off by a part in a thousand.
  TestGraph graph;
  const Value x = graph.in({200'003, 2});
  graph.out(reduce_mean(x, {.axes = {0}}));
  graph.out(reduce_max(-reshape(slice(x, 0, 0, 32768), {65536}), {.axes = {0}}));
  const std::vector<Tensor> outputs = compile(graph, test_device()).run({Tensor::filled(x.type(), 0.1)});
  EXPECT_NEAR(outputs[0].at(1), 0.1, 1e-5);
  EXPECT_EQ(outputs[1].at(0), -0.1F);
}

}  // namespace
}  // namespace fusecl::operators
