// The loops and shortcuts that only a CPU has.
#include <cmath>

#include "framework/plan.h"
#include "graph/api/append.h"
#include "tests/support/device_check.h"
#include "tests/support/plans.h"

namespace fusecl {
namespace {

class CpuLoops : public testing::Test {
 protected:
  /// How often the program calls or declares `name`.
  int occurrences(std::string_view name) const {
    return occurrences_in(make_plan(*graph_.ir(), target_, true).program.source, name);
  }

  TestGraph graph_;
  kernels::Target target_ = test_target(KernelClass::cpu);
};

TEST_F(CpuLoops, NarrowProductsKeepNaNInItsWindows) {
  graph_.out(
      conv2d(graph_.in({2, 9, 13, 8}), graph_.weights({1, 3, 3, 8}), graph_.weights({1}), {.padding = Padding::same}));
  graph_.out(relu(fully_connected(graph_.in({37, 1001}), graph_.weights({target_.vector_width() / 4, 1001}))));
  graph_.out(conv2d(graph_.in({1, 8, 8, 19}), graph_.weights({1, 2, 2, 19}), {}, {.dilation = {2, 2}}));
  std::vector<Tensor> inputs = graph_.draw_inputs();
  for (Tensor& input : inputs) input.set(input.size() / 3, NAN);
  EXPECT_EQ(occurrences("// gemm_narrow"), 3);
  EXPECT_TRUE(matches_reference(graph_, target_, inputs));
}

TEST_F(CpuLoops, WindowsOfFewChannelsAreReadInPlace) {
  graph_.out(conv2d(graph_.in({2, 11, 70, 3}), graph_.weights({24, 5, 5, 3}), {},
                    {.stride = {2, 2}, .padding = Padding::same}));
  EXPECT_EQ(occurrences("READS_WINDOWS_IN_PLACE 1"), 1);
  EXPECT_TRUE(matches_reference(graph_, target_));
}

TEST_F(CpuLoops, EightBitDepthwiseIsExactForEveryZeroPoint) {
  const auto add = [&](DataType type, ir::ZeroPoints zero_points, const ir::WindowAxis& y, const ir::WindowAxis& x) {
    graph_.out(append(ir::Conv{{y, x}, 32, zero_points},
                      {graph_.in({2, 9, 19, 32}, type), graph_.weights({32, y.size, x.size, 1}, type)}));
  };
  add(DataType::i8, {-100, 0}, {3, 1, 1, 1, 1}, {3, 1, 1, 1, 1});
  add(DataType::u8, {255, 1}, {5, 2, 1, 2, 2}, {4, 2, 1, 1, 2});
  add(DataType::u8, {7, 255}, {3, 1, 2, 4, 2}, {2, 3, 2, 0, 3});
  add(DataType::u8, {0, 0}, {3, 1, 1, 1, 1}, {3, 1, 1, 1, 1});
  const bool has_dots = target_.device.integer_dot == IntegerDot::x86_vnni && target_.vector_width() == 16;
  EXPECT_EQ(occurrences("#define STACKS_LINES"), has_dots ? 3 : 0);
  EXPECT_TRUE(matches_reference(graph_, target_));
}

TEST_F(CpuLoops, WideEightBitProductsSumEachRowOnce) {
  for (const DataType type : {DataType::u8, DataType::i8})
    graph_.out(append(ir::MatMul{{3, 77}}, {graph_.in({29, 2204}, type), graph_.weights({2204, 300}, DataType::u8)}));
  EXPECT_EQ(occurrences("#define ROW_SUM_FACTOR 51"), 2);
  EXPECT_TRUE(matches_reference(graph_, target_));
}

TEST_F(CpuLoops, AttentionTurnsSquaresOfEveryWidth) {
  graph_.out(matmul(softmax(matmul(graph_.in({2, 19, 11}), graph_.in({2, 11, 70}))), graph_.in({2, 70, 21})));
  for (int width = target_.vector_width(); width >= 4; width /= 2) {
    target_.device.vector_width = width;
    if (width < 8) target_.device.integer_dot = IntegerDot::portable;
    EXPECT_EQ(occurrences("// attention"), 1);
    EXPECT_TRUE(matches_reference(graph_, target_)) << width;
  }
}

TEST_F(CpuLoops, FlatEightBitProductsReadTheirRightOperandOnce) {
  using enum DataType;
  graph_.out(append(ir::MatMul{{3, 77}}, {graph_.in({5, 2203}, u8), graph_.in({2203, 75}, u8)}));
  graph_.out(append(ir::MatMul{{-9, 0}}, {graph_.in({3, 8, 37}, i8), graph_.in({3, 37, 130}, i8)}));
  graph_.out(append(ir::MatMul{{0, -5}}, {graph_.in({2, 1, 64}, u8), graph_.in({64, 3}, i8)}));
  EXPECT_EQ(occurrences("#define ROW_OF_ONES 1"), 2);
  EXPECT_EQ(make_plan(*graph_.ir(), target_, true).steps.size(), 3);
  // Operands that are packed first, and a window whose line ends within a word.
  graph_.out(append(ir::MatMul{{200, 1}}, {graph_.in({2, 51}, u8), transpose(graph_.in({40, 51}, u8), {1, 0})}));
  graph_.out(
      append(ir::Conv{{{}, {3, 1, 1, 1, 1}}, 1, {7, 99}}, {graph_.in({1, 2, 4, 3}, u8), graph_.in({1, 1, 3, 3}, u8)}));
  EXPECT_TRUE(matches_reference(graph_, target_));
}

TEST_F(CpuLoops, ShortFormsOfRequantizingRoundAlike) {
  // Small sums and even multipliers tie often, in both roundings.
  std::vector<int32_t> multipliers;
  std::vector<int32_t> shifts;
  for (int32_t column = 0; column < 60; ++column) {
    multipliers.push_back(column % 3 == 0 ? 1 << 30 : INT32_MAX - column * 17'000'001);
    shifts.push_back(-2 - column / 2);
  }
  const Value sums = graph_.in({400, 60}, DataType::i32);
  const auto requantized = [&](int32_t more_shift) {
    std::vector<int32_t> its_shifts = shifts;
    its_shifts[0] += more_shift;
    return append(ir::ScalarOp::requantize,
                  {sums, graph_.constant(Tensor({60}, multipliers)), graph_.constant(Tensor({60}, its_shifts))});
  };
  graph_.out(clamp(requantized(0) + 5, 5, INT32_MAX));
  graph_.out(clamp(requantized(-1) + 5, 4, INT32_MAX));
  graph_.out(clamp(requantized(1) + 5, 5, INT32_MAX));
  graph_.out(clamp(requantized(2) + 5, 5, INT32_MAX));
  // Shifts of up to 22 bits take the zero point in.
  for (int32_t& shift : shifts) shift = std::max(shift, -22);
  graph_.out(clamp(requantized(0) + 255, 255, INT32_MAX));
  graph_.out(clamp(requantized(-1) + -255, -255, INT32_MAX));
  graph_.out(requantized(1) + -128);
  Tensor input(sums.type());
  for (int64_t index = 0; index < input.size(); ++index) {
    const int64_t row = index / 60 - 200;
    input.set(index, static_cast<double>(row == -200    ? INT32_MIN
                                         : row == 199   ? INT32_MAX
                                         : row % 2 == 0 ? row / 2
                                                        : row * 10'000'019));
  }
  EXPECT_EQ(occurrences("= op_requantize_positive"), 3);  // Two of the four have the same body.
  EXPECT_EQ(occurrences("= op_requantize_down"), 2);
  EXPECT_TRUE(matches_reference(graph_, target_, {input}));
  // Short vectors multiply in another way.
  target_.device.vector_width = 4;
  target_.device.integer_dot = IntegerDot::portable;
  EXPECT_TRUE(matches_reference(graph_, target_, {input}));
}

}  // namespace
}  // namespace fusecl
