// A product and the window behind it in one kernel.
#include <gmock/gmock.h>

#include "framework/plan.h"
#include "graph/api/append.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

using enum DataType;

class Patch : public KernelTest {
 protected:
  /// The choice depends on the compute units, so every device is taken to have as many.
  static kernels::Target target(Precision precision = Precision::f32) {
    kernels::Target result = test_target(GetParam(), precision);
    result.device.compute_units = 132;
    return result;
  }

  std::vector<std::string> kinds() const {
    std::vector<std::string> result;
    for (const KernelSummary& kernel : make_plan(*graph_.ir(), target(), true).inspection.kernels) {
      if (kernel.kind != "copy") result.push_back(kernel.kind);
    }
    return result;
  }

  /// The bias keeps the cells in the padding from being right by chance.
  Value widened(const Value& x, int64_t channels) {
    return conv2d(x, graph_.weights({channels, 1, 1, x.dim(-1)}), graph_.weights({channels}));
  }

  Value depthwise(const Value& x, int64_t height, int64_t width, const ConvOptions& options) {
    return depthwise_conv2d(x, graph_.weights({1, height, width, x.dim(-1)}), graph_.weights({x.dim(-1)}), options);
  }
};

FUSECL_FOR_KERNEL_CLASSES(Patch, KernelClass::desktop, KernelClass::matrix);

TEST_P(Patch, LayersThatDifferOnlyInTheirItems) {
  for (const int64_t items : {2, 3}) graph_.out(depthwise(widened(graph_.in({items, 9, 9, 8}), 32), 3, 3, {}));
  EXPECT_THAT(kinds(), testing::Contains("product_depthwise").Times(2));
  EXPECT_TRUE(matches_reference(graph_, target()));
}

TEST_P(Patch, WindowsEdgesAndBothEpilogues) {
  const ConvOptions same{.padding = Padding::same};
  graph_.out(relu(depthwise(silu(widened(graph_.in({2, 19, 23, 16}), 44)), 3, 3, same)));
  graph_.out(depthwise(widened(graph_.in({3, 11, 8, 8}), 32) + graph_.in({3, 11, 8, 32}), 5, 2,
                       {.stride = {2, 1}, .dilation = {1, 3}, .padding = Padding::same}) -
             graph_.in({3, 6, 8, 32}));
  const Value stem = conv2d(graph_.in({2, 45, 38, 3}), graph_.weights({24, 3, 3, 3}, f32, 0.1), {},
                            {.stride = {2, 2}, .padding = Padding::same});
  graph_.out(max_pool(stem - 2, {.window = {3, 3}, .stride = {2, 2}, .padding = Padding::same}));
  EXPECT_THAT(kinds(), testing::ElementsAre("product_depthwise", "product_depthwise", "product_pool"));
  EXPECT_TRUE(matches_reference(graph_, target()));
  EXPECT_TRUE(matches_reference(graph_, target(Precision::f16)));
}

TEST_P(Patch, IntegersArePaddedWithTheirZeroPoint) {
  const Value sums =
      append(ir::Conv{ir::Window(2), 1, {5, 0}}, {graph_.in({1, 13, 9, 16}, i8), graph_.weights({48, 1, 1, 16}, i8)});
  graph_.out(append(ir::Conv{ir::Window(2, {.size = 3, .pad_before = 1, .pad_after = 1}), 48, {-100, 0}},
                    {cast(sums, i8), graph_.weights({48, 3, 3, 1}, i8)}));
  EXPECT_THAT(kinds(), testing::ElementsAre("product_depthwise"));
  EXPECT_TRUE(matches_reference(graph_, target()));
}

TEST_P(Patch, APictureWithAnotherReaderIsStored) {
  const Value residual = widened(graph_.in({1, 8, 8, 8}), 32);
  graph_.out(depthwise(residual, 3, 3, {.padding = Padding::same}) + residual);
  const Value output = widened(graph_.in({1, 8, 8, 8}), 32);
  graph_.out(output);
  graph_.out(depthwise(output, 3, 3, {}));
  EXPECT_EQ(std::ranges::count(kinds(), "depthwise"), 2);
}

TEST_P(Patch, TheProductsOperandIsNotOverwritten) {
  const Value x = tanh(graph_.in({1, 30, 30, 32}));
  graph_.out(softmax(depthwise(widened(x, 32), 3, 3, {.padding = Padding::same}) + x));
  EXPECT_THAT(kinds(), testing::Contains("product_depthwise"));
  EXPECT_TRUE(matches_reference(graph_, target()));
}

}  // namespace
}  // namespace fusecl
