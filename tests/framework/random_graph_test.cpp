// Seeded random graphs: fused, unfused and the reference must agree.
#include <random>

#include "tests/support/device_check.h"

namespace fusecl {
namespace {

/// Grows a graph of pictures. Any earlier value may be read again, so there are diamonds, second readers and inner
/// values that are also outputs.
class RandomGraph {
 public:
  explicit RandomGraph(uint32_t seed, int64_t longest_side = 9) : random_(seed), longest_side_(longest_side) {
    values_.push_back(graph_.in(
        {between(1, 3), between(longest_side / 3, longest_side), between(longest_side / 3, longest_side), channels()}));
    for (int step = 0; step < 14; ++step) {
      values_.push_back(next_value(between(0, 3) == 0 ? any_value() : values_.back()));
      if (between(0, 7) == 0) graph_.out(values_.back());
    }
    graph_.out(values_.back());
  }

  const TestGraph& graph() const { return graph_; }

 private:
  int64_t between(int64_t lowest, int64_t highest) {
    return lowest + static_cast<int64_t>(random_() % (highest - lowest + 1));
  }
  int64_t channels() { return std::array{1, 3, 4, 5, 8, 17, 24, 32}[between(0, 7)]; }
  Value any_value() { return values_[between(0, std::ssize(values_) - 1)]; }
  int any_axis() { return static_cast<int>(between(1, 3)); }

  /// An earlier value of the same shape, or a new operand that broadcasts.
  Value partner(const Value& x) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (Value other = any_value(); other.shape() == x.shape()) return other;
    }
    Shape shape = x.shape();
    for (int64_t& dimension : shape) dimension = between(0, 1) == 0 ? 1 : dimension;
    return between(0, 1) == 0 ? graph_.in(shape) : graph_.weights(shape);
  }

  Value next_value(const Value& x) {
    const int64_t kind = between(0, 9);
    return kind < 3 ? producer(x) : kind < 8 ? elementwise(x) : movement(x);
  }

  Value producer(const Value& x) {
    const int64_t size = between(1, 3);
    const int64_t inputs = x.dim(3);
    const int64_t outputs = channels();
    const double scale = 2 / std::sqrt(static_cast<double>(size * size * inputs));
    const ConvOptions options{.stride = {between(1, 2), 1}, .dilation = {1, between(1, 2)}, .padding = Padding::same};
    switch (between(0, 6)) {
      case 0:
        return depthwise_conv2d(x, graph_.weights({1, size, size, inputs}), {}, options);
      case 1:
        return fully_connected(x, graph_.weights({outputs, inputs}, DataType::f32, scale), graph_.weights({outputs}));
      case 2:
        return (between(0, 1) == 0 ? max_pool : average_pool)(x, {.window = {2, size}, .padding = Padding::same});
      case 3:
        return softmax(x, {.axis = any_axis()});
      case 4:
        return x * sigmoid(reduce_mean(x, {.axes = {any_axis()}, .keep_dims = true}));
      default:
        return conv2d(x, graph_.weights({outputs, size, size, inputs}, DataType::f32, scale), graph_.weights({outputs}),
                      options);
    }
  }

  Value elementwise(const Value& x) {
    const auto each_channel = [&] { return graph_.weights({x.dim(3)}); };
    switch (between(0, 7)) {
      case 0:
        return silu(x);
      case 1:
        return clamp(x, -0.75, 2);
      case 2:
        return batch_norm(x, each_channel(), abs(each_channel()) + 0.5, each_channel(), each_channel());
      case 3:
        return partner(x) - x * 0.5;
      case 4:
        return x * tanh(partner(x));
      case 5:
        return prelu(x, partner(x));
      default:
        return x + 2 * partner(x);
    }
  }

  Value movement(const Value& x) {
    const int axis = any_axis();
    switch (between(0, 5)) {
      case 0:
        return pad(x, {.before = {0, between(0, 1), 1, 0}, .after = {0, 1, 0, between(0, 1) * 3}});
      case 1:
        return transpose(x, between(0, 1) == 0 ? std::vector{0, 2, 1, 3} : std::vector{0, 3, 1, 2});
      case 2:
        return reshape(x, {x.dim(0), x.dim(3), x.dim(1), x.dim(2)});
      case 3:
        return slice(x, axis, x.dim(axis) / 3, x.dim(axis), between(1, 2));
      case 4:
        return resize_bilinear(x, between(2, longest_side_), between(2, longest_side_));
      default:
        return concatenate({x, tanh(x)}, axis);
    }
  }

  std::mt19937 random_;
  int64_t longest_side_;
  TestGraph graph_;
  std::vector<Value> values_;
};

TEST(RandomGraphs, FusedUnfusedAndReferenceAgree) {
  constexpr std::array kClasses{KernelClass::cpu, KernelClass::desktop, KernelClass::cpu, KernelClass::mobile};
  for (uint32_t seed = 0; seed < (is_full_sweep() ? 200 : 8); ++seed) {
    const ValidationReport report = validate(RandomGraph(seed).graph(), test_device(), {},
                                             {.compile = {.kernels = kClasses[seed % kClasses.size()]}});
    EXPECT_TRUE(report.passed()) << "seed " << seed << "\n" << to_string(report);
  }
}

TEST(RandomGraphs, GiveTheSameBitsInBands) {
  std::map<std::string, int> banded;
  for (uint32_t seed = 0; seed < (is_full_sweep() ? 200 : 4); ++seed)
    EXPECT_TRUE(launches_match_steps(RandomGraph(seed, 60).graph(), eager_cpu(2 + static_cast<int>(seed % 4)), banded))
        << "seed " << seed;
  EXPECT_GE(banded.size(), 3);
}

// Planning needs no build, so it can take many more graphs.
TEST(RandomGraphs, PlanIntoFewerKernelsAndATightArena) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    const RandomGraph random(seed);
    const Inspection fused = inspect(random.graph(), test_device());
    EXPECT_LE(fused.kernels.size(), inspect(random.graph(), test_device(), {.fusion = false}).kernels.size()) << seed;
    EXPECT_GE(fused.arena_bytes, fused.arena_lower_bound_bytes) << seed;
    EXPECT_LE(fused.arena_bytes, fused.arena_lower_bound_bytes * 11 / 10) << seed;
  }
}

}  // namespace
}  // namespace fusecl
