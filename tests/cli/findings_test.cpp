// The kinds of output that none of the public models has.
#include "frontends/cli/findings.h"

#include <gmock/gmock.h>

#include <cmath>

namespace fusecl::cli {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using Floats = std::vector<float>;

TEST(Findings, ScoresAreDequantizedAndNanRanksLast) {
  const Tensor steps = Tensor({1, 3, 1, 1}, std::vector<int8_t>{-2, 6, 6}).with_quantization({{0.5F}, {2}});
  EXPECT_THAT(top_scores(steps, 5), ElementsAre(ElementsAre(FieldsAre(1, 2), FieldsAre(2, 2), FieldsAre(0, -2))));
  EXPECT_THAT(top_scores(Tensor({3}, Floats{NAN, -1, 0}), 2),
              ElementsAre(ElementsAre(FieldsAre(2, 0), FieldsAre(1, -1))));
  EXPECT_EQ(score_count({1, 17, 3}), std::nullopt);
}

TEST(Findings, DetectionsAreFoundInEitherConvertersOrder) {
  const Tensor boxes({1, 2, 4}, Floats{0, 0.25F, 0.5F, 1, 0, 0, 1, 1});
  const Tensor classes({1, 2}, Floats{7, 3});
  const Tensor count({1}, Floats{1});
  for (const float best : {0.75F, 1.0F}) {
    const Tensor scores({1, 2}, Floats{best, 0});
    for (const auto& outputs :
         {std::vector{boxes, classes, scores, count}, std::vector{scores, boxes, count, classes}}) {
      EXPECT_THAT(find_detections(outputs, {10, 20, 100, 200}).value(),
                  ElementsAre(FieldsAre(FieldsAre(7, best), FieldsAre(35, 20, 75, 100))));
    }
  }
  EXPECT_EQ(find_detections({boxes, classes, classes, Tensor({1}, Floats{1e30F})}, {}).value().size(), 2);
}

TEST(Findings, MasksComeFromChannelsIndicesProbabilitiesOrLogits) {
  const auto mask_of = [](const Tensor& output, const Shape& input_shape) {
    const Tensor classes = find_mask({Tensor({1, 2}, Floats{0, 0}), output}, input_shape).value().classes;
    return std::vector(classes.data<int32_t>().begin(), classes.data<int32_t>().end());
  };
  const Tensor two_channels({1, 2, 2, 2}, Floats{0, 1, 5, 3, 2, 0, 6, 4});
  EXPECT_THAT(mask_of(two_channels, {1, 8, 8, 3}), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(mask_of(two_channels, {1, 3, 8, 8}), ElementsAre(1, 0, 1, 1));
  EXPECT_THAT(mask_of(Tensor({1, 2, 2}, std::vector<int64_t>{0, 9, 4, 0}), {1, 8, 8, 3}), ElementsAre(0, 9, 4, 0));
  EXPECT_THAT(mask_of(Tensor({1, 2, 2, 1}, Floats{0, 0.4F, 0.6F, 1}), {1, 8, 8, 3}), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(mask_of(Tensor({1, 2, 2, 1}, Floats{-3, 0.4F, 0.6F, 1}), {1, 8, 8, 3}), ElementsAre(0, 1, 1, 1));
  EXPECT_FALSE(find_mask({Tensor({DataType::f32, {1, 896, 16}})}, {1, 128, 128, 3}));
}

}  // namespace
}  // namespace fusecl::cli
