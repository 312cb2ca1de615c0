#include <fusecl/fusecl.h>
#include <gmock/gmock.h>

#include <cmath>

namespace fusecl {
namespace {

using testing::ElementsAre;

TEST(Tensor, CopiesShareElementsAndClonesDoNot) {
  Tensor tensor({2}, std::vector<float>{1, 2});
  const Tensor shared = tensor.reshaped({1, 2});
  const Tensor clone = tensor.clone();
  tensor.set(0, 5);
  EXPECT_EQ(shared.at(0), 5);
  EXPECT_EQ(clone.at(0), 1);
}

TEST(Tensor, ConversionTruncatesAndSaturates) {
  const Tensor bytes = Tensor({4}, std::vector<float>{-1.9F, 300, -300, NAN}).converted(DataType::i8);
  EXPECT_THAT(bytes.data<int8_t>(), ElementsAre(-1, 127, -128, 0));
}

TEST(Tensor, DequantizesAlongItsAxis) {
  const Tensor stored({2, 2}, std::vector<int8_t>{1, 2, 3, 4});
  const Tensor real = stored.with_quantization({{0.5F, 2}, {0, 1}, 0}).dequantized();
  EXPECT_THAT(real.data<float>(), ElementsAre(0.5, 1, 4, 6));
}

TEST(Tensor, RefusesWrongTypesAndSizes) {
  EXPECT_THROW(Tensor({3}, std::vector<float>{1, 2}), InvalidError);
  EXPECT_THROW(Tensor({1}, std::vector<float>{1}).data<int32_t>(), InvalidError);
  EXPECT_THROW(Tensor(TensorType{DataType::f32, {1 << 20, 1 << 20}}), UnsupportedError);
}

}  // namespace
}  // namespace fusecl
