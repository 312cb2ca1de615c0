// Products and windows of seeded random sizes and types, from one element up, where the loops' shortcuts begin and end.
#include <random>

#include "graph/api/append.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

class RandomLayers : public KernelTest {
 protected:
  int64_t one_of(std::initializer_list<int64_t> values) { return values.begin()[random_() % values.size()]; }
  bool one_in(unsigned count) { return random_() % count == 0; }
  int64_t any_size() { return one_of({1, 1, 2, 3, 4, 5, 8, 12, 16, 17, 31, 32, 48, 64, 100, 130, 288}); }

  void draw_types() {
    const auto any_bytes = [&] { return one_in(2) ? DataType::i8 : DataType::u8; };
    const auto zero_point = [&](DataType type) {
      return is_float(type) ? 0
                            : static_cast<int32_t>(one_of({0, 7, 128, 128, 255}) - (type == DataType::i8 ? 128 : 0));
    };
    lhs_type_ = one_in(2) ? DataType::f32 : any_bytes();
    rhs_type_ = is_float(lhs_type_) && !one_in(5) ? DataType::f32 : any_bytes();
    zero_points_ = {zero_point(lhs_type_), zero_point(rhs_type_)};
  }

  Value product() {
    const int64_t batches = one_of({1, 1, 3});
    const int64_t m = any_size();
    const int64_t n = any_size();
    const int64_t k = any_size();
    const Value lhs = graph_.in({batches, m, k}, lhs_type_);
    const Value rhs = one_in(2)   ? graph_.weights({k, n}, rhs_type_)
                      : one_in(2) ? graph_.in({one_of({1, batches}), k, n}, rhs_type_)
                                  : transpose(graph_.in({n, k}, rhs_type_), {1, 0});
    return append(ir::MatMul{zero_points_}, {lhs, rhs});
  }

  Value convolution(const Value& x, int64_t groups, int64_t outputs) {
    const int64_t size = one_of({1, 2, 3, 3, 3, 5});
    ir::Window window;
    for (const int axis : {1, 2}) {
      ir::WindowAxis& along = window.emplace_back(ir::WindowAxis{
          .size = size, .stride = one_of({1, 1, 1, 2}), .dilation = one_of({1, 1, 1, 1, 2}), .pad_before = size / 2});
      along.pad_after = std::max(one_of({0, size / 2}), along.span() - along.pad_before - x.dim(axis));
    }
    const Value weights = graph_.weights({outputs, size, size, x.dim(3) / groups}, rhs_type_);
    return append(ir::Conv{window, groups, zero_points_}, {x, weights});
  }

  Value layer() {
    draw_types();
    if (one_in(3)) return product();
    const int64_t groups = one_of({1, 1, 1, 2});
    const Value x =
        graph_.in({one_of({1, 2}), one_of({1, 4, 7, 15}), one_of({1, 3, 8, 21}), groups * any_size()}, lhs_type_);
    if (one_in(3)) return convolution(x, x.dim(3), x.dim(3) * one_of({1, 1, 2}));
    const Value y = convolution(x, groups, groups * any_size());
    return is_float(lhs_type_) && one_in(2) ? convolution(relu(y), y.dim(3), y.dim(3)) : y;
  }

  std::mt19937 random_;
  DataType lhs_type_ = DataType::f32;
  DataType rhs_type_ = DataType::f32;
  ir::ZeroPoints zero_points_;
};
FUSECL_FOR_KERNEL_CLASSES(RandomLayers, KernelClass::cpu, KernelClass::mobile, KernelClass::desktop,
                          KernelClass::matrix);

/// `--gtest_random_seed` picks other layers.
TEST_P(RandomLayers, MatchTheReference) {
  const int first = 1000 * GTEST_FLAG_GET(random_seed);
  for (int seed = first; seed < first + (is_full_sweep() ? 30 : 1); ++seed) {
    random_.seed(seed);
    graph_ = {};
    for (int count = 0; count < 12; ++count) graph_.out(layer());
    kernels::Target target = test_target(GetParam());
    if (target.is_cpu()) {
      // Other processors have shorter vectors, and only those of 8 lanes or more have x86's dot products.
      target.device.vector_width = std::max(target.vector_width() >> seed % 3, 4);
      target.device.vector_registers = static_cast<int>(one_of({16, 32}));
      if (target.device.vector_width < 8) target.device.integer_dot = IntegerDot::portable;
    }
    EXPECT_TRUE(matches_reference(graph_, target)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace fusecl
