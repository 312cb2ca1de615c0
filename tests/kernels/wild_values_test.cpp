// Extreme values, wherever an address depends on one. A stray write shows in a neighbouring tensor, and a stray
// read in the result, since the neighbours hold other numbers or NaN.
#include <cmath>
#include <limits>

#include "tests/support/device_check.h"

namespace fusecl {
namespace {

using WildValues = KernelTest;
FUSECL_FOR_KERNEL_CLASSES(WildValues, KernelClass::cpu, KernelClass::desktop);

/// `values` in turn, until they fill `shape`.
template <class T>
Tensor in_turn(const Shape& shape, const std::vector<T>& values) {
  std::vector<T> elements(element_count(shape));
  for (size_t index = 0; index < elements.size(); ++index) elements[index] = values[index % values.size()];
  return Tensor(shape, elements);
}

/// Around the ends of an axis of 5 and of 256, and of 32 and 64 bits.
template <class T>
Tensor wild_indices(const Shape& shape) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::min(), Limits::min() + 1, Limits::max(), Limits::max() - 4, 1 << 30, -(1 << 30)};
  values.insert(values.end(), {-257, -256, -6, -5, -1, 0, 4, 5, 255, 256, 65537});
  if constexpr (sizeof(T) == 8) values.insert(values.end(), {T{1} << 31, (T{1} << 32) + 1, -(T{1} << 32) + 1});
  return in_turn(shape, values);
}

Tensor wild_floats(const Shape& shape) {
  using Limits = std::numeric_limits<float>;
  return in_turn<float>(shape, {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), Limits::max(), 0, -0.0F,
                                Limits::lowest(), -Limits::quiet_NaN(), 3e9F, -3e9F, 1e19F, 2, -1});
}

TEST_P(WildValues, IndicesAreClamped) {
  const Value narrow = graph_.in({3, 21}, DataType::i32);
  const Value wide = graph_.in({3, 21}, DataType::i64);
  const Value real = graph_.in({3, 21});
  for (const Value& indices : {narrow, wide}) {
    graph_.out(gather(graph_.in({2, 5, 6}), indices, 1));
    graph_.out(gather(graph_.in({2, 5}), indices, 1));
    graph_.out(gather(graph_.in({5}), indices) + 1);
    graph_.out(gather(graph_.in({256}, DataType::i8), indices));
    graph_.out(gather_elements(graph_.in({3, 5}), indices, 1));
  }
  graph_.out(gather(graph_.weights({5}), cast(real, DataType::i32)));
  graph_.out(gather(graph_.weights({5, 4}), cast(real, DataType::i64)));
  std::vector<Tensor> inputs = graph_.draw_inputs();
  inputs[0] = wild_indices<int32_t>(narrow.shape());
  inputs[1] = wild_indices<int64_t>(wide.shape());
  inputs[2] = wild_floats(real.shape());
  EXPECT_TRUE(matches(inputs));
}

TEST_P(WildValues, RanksAndTheGathersBehindThem) {
  const Value scores = graph_.in({3, 70});
  const Value rows = graph_.in({70, 3});
  // The longer list of picks ends in places that nothing fills.
  for (const int64_t count : {3, 66}) graph_.out(gather(rows, top_k(scores, count)));
  graph_.out(gather(rows, arg_max(scores, 1)));
  EXPECT_TRUE(matches({wild_floats(scores.shape()), graph_.draw_inputs()[1]}));
}

TEST_P(WildValues, Suppression) {
  const Value scores = graph_.in({1, 2, 70});
  const Value boxes = graph_.in({1, 70, 4});
  graph_.out(non_max_suppression(scores, boxes, {.count = 80, .max_overlap = 0.1F}));
  EXPECT_TRUE(matches({wild_floats(scores.shape()), graph_.draw_inputs()[1]}));
  EXPECT_TRUE(matches({wild_floats(scores.shape()), in_turn<float>(boxes.shape(), {0, 0, NAN, INFINITY, 1, 1, -1})}));
}

TEST_P(WildValues, WindowsThatReachFarOutsideThePicture) {
  // Just within the limit, beyond which an offset into the padding would not fit 32 bits.
  const Shape far{13'000'000, 13'000'001};
  const Value x = graph_.in({2, 5, 4, 16});
  const ConvOptions dilated{.dilation = far, .padding = Padding::same};
  for (const ConvOptions& options : {dilated, {.stride = far, .pad_before = far, .pad_after = far}}) {
    graph_.out(conv2d(x, graph_.weights({8, 3, 3, 16}), {}, options));
    graph_.out(depthwise_conv2d(x, graph_.weights({1, 3, 3, 16}), {}, options));
  }
  graph_.out(max_pool(x, {.window = {3, 3}, .dilation = far, .padding = Padding::same}));
  EXPECT_TRUE(matches());
  EXPECT_THROW(conv2d(x, graph_.weights({8, 5, 3, 16}), {}, dilated), UnsupportedError);
}

}  // namespace
}  // namespace fusecl
