// A batch gives each item what the graph gives it alone.
#include "graph/api/batch.h"

#include <random>

#include "graph/reference/reference.h"
#include "tests/support/checks.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

class Batch : public testing::Test {
 protected:
  /// Axes of this size are common here, so that a mix-up would not show in the shapes.
  static constexpr int64_t kItems = 3;

  Value input(const Shape& shape) { return graph_.input(std::to_string(++seed_), shape); }
  Value weights(const Shape& shape) { return graph_.constant(random_tensor({DataType::f32, shape}, ++seed_)); }

  /// Declares `outputs`, compares the batch with single runs, and returns the nodes that it adds.
  int check(const std::vector<Value>& outputs) {
    for (const Value& output : outputs) graph_.output("output", output);
    const Graph batch = with_batch(graph_, kItems);
    std::vector<Tensor> inputs;
    for (const Port& port : batch.inputs()) inputs.push_back(random_tensor(port.type, ++seed_));
    std::vector<std::vector<double>> expected(outputs.size());
    for (int64_t item = 0; item < kItems; ++item) {
      std::vector<Tensor> own;
      for (const auto& [name, type] : graph_.inputs())
        own.push_back(Tensor::wrap(type, inputs[own.size()].bytes().subspan(item * type.byte_size()).data()));
      auto joined = expected.begin();
      for (const Tensor& result : reference::run(*graph_.ir(), own))
        std::ranges::copy(elements(result), std::back_inserter(*joined++));
    }
    const std::vector<Tensor> actual = reference::run(*batch.ir(), inputs);
    for (size_t index = 0; index < outputs.size(); ++index) {
      Shape shape = with_rank(outputs[index].shape(), 1);
      shape[0] *= kItems;
      EXPECT_EQ(actual[index].shape(), shape);
      EXPECT_THAT(elements(actual[index]), are(expected[index], 0)) << "output " << index;
    }
    return batch.ir()->size() - graph_.ir()->size();
  }

  Graph graph_;
  uint32_t seed_ = 0;
};

TEST_F(Batch, AnOrdinaryNetworkGainsNoNode) {
  Value x = relu(conv2d(pad(input({1, 5, 5, 3}), {{0, 1, 1, 0}, {0, 0, 0, 0}}), weights({4, 3, 3, 3}), weights({4})));
  x = concatenate({resize_bilinear(max_pool(x, {.window = {2, 2}}), 4, 4), x * reduce_mean(x, {{1, 2}, true})}, 3);
  const Value tokens = reshape(slice(x, 3, 1, 7), {1, 16, 6});
  const Value attended = matmul(softmax(matmul(tokens, transpose(tokens, {0, 2, 1}))), tokens);
  EXPECT_EQ(check({top_k(fully_connected(flatten(attended), weights({5, 96})), 2)}), 0);
}

TEST_F(Batch, EachItemMayHaveWeightsAndBoxesOfItsOwn) {
  const Value boxes = input({1, 6, 4});
  check({conv2d(input({2, 3, 3, 2}), input({3, 2, 2, 2})), conv(weights({1, 4, 2}), input({3, 2, 2})),
         non_max_suppression(input({1, 2, 6}), boxes, {.count = 3}),
         non_max_suppression(input({1, 2, 6}), weights({1, 6, 4}), {.count = 3})});
}

TEST_F(Batch, TakesConstantsScalarsEmptyTensorsAndTheHighestRank) {
  Shape highest(kMaxRank, 1);
  highest[0] = highest[5] = 2;
  check({weights({2, 3}), weights({}), input({}) * input({}), reduce_sum(input({0, 3}), {{0}}),
         softmax(input(highest), {.axis = 0})});
}

TEST_F(Batch, KeepsTheItemsOfRandomChainsApart) {
  for (uint32_t seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    graph_ = Graph();
    std::mt19937 random(seed);
    const auto below = [&](int64_t limit) { return static_cast<int>(random() % limit); };
    const auto either = [&](const Shape& shape) { return below(2) == 0 ? input(shape) : weights(shape); };
    // Some of these lie outside the axis, on either side.
    const auto indices = [&](const Value& reals) { return cast(reals * 5, DataType::i32); };
    const auto any_shape = [&](int rank) {
      Shape shape(rank);
      for (int64_t& size : shape) size = 1 + below(3);
      return shape;
    };
    const auto step = [&](const Value& x) {
      const int axis = below(x.rank());
      Shape shape = x.shape();
      switch (below(14)) {
        case 0:
          std::ranges::shuffle(shape, random);
          return reshape(x, shape);
        case 1: {
          std::vector<int> order = all_axes(x.rank());
          std::ranges::shuffle(order, random);
          return transpose(x, order);
        }
        case 2:
          for (int64_t& size : shape) size = below(2) == 0 ? size : size == 1 ? kItems : 1;
          return x - either(Shape(shape.begin() + below(x.rank() + 1), shape.end()));
        case 3:
          return broadcast_to(x, prepended(1 + below(3), shape));
        case 4:
          return reduce_sum(x, {{axis, below(x.rank())}, below(2) == 0});
        case 5:
          return below(2) == 0 ? softmax(x, {.axis = axis}) : cumulative_sum(x, axis);
        case 6:
          return concatenate({either(shape), x}, axis);
        case 7:
          return below(2) == 0 ? slice(x, axis, -1, INT64_MIN, -1) : slice(x, axis, -2, INT64_MAX);
        case 8: {
          PadOptions padding{Shape(x.rank()), Shape(x.rank()), PadMode::constant, 7};
          (below(2) == 0 ? padding.before : padding.after)[axis] = 1;
          return pad(x, padding);
        }
        case 9:
          return gather(x, indices(either(any_shape(below(3)))), axis);
        case 10:
          return gather(either(any_shape(2)), indices(x), below(2));
        case 11:
          return cast(top_k(x, 2), DataType::f32);
        default:
          if (x.rank() < 2) return x;
          shape.erase(shape.begin(), shape.begin() + below(x.rank() - 1));
          std::swap(shape.end()[-1], shape.end()[-2]);
          return below(2) == 0 ? matmul(x, either(shape)) : matmul(either(shape), x);
      }
    };
    std::vector<Value> values{input(any_shape(1 + below(3)))};
    while (values.size() < 7 && values.back().rank() > 0 && values.back().rank() < 6)
      values.push_back(step(values.back()));
    check(values);
  }
}

}  // namespace
}  // namespace fusecl
