// Preparing pictures. Files that another encoder writes are tested in tests/cli/.
#include <fusecl/error.h>
#include <fusecl/picture.h>
#include <gmock/gmock.h>

#include "tests/support/checks.h"
#include "tests/support/scratch_folder.h"

namespace fusecl {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

Tensor colour_row(const std::vector<uint8_t>& values) {
  return Tensor({1, std::ssize(values) / 3, 3}, values);
}

Tensor grey_picture(int64_t height, const std::vector<uint8_t>& levels) {
  std::vector<uint8_t> values;
  for (const uint8_t level : levels) values.insert(values.end(), 3, level);
  return Tensor({height, std::ssize(levels) / height, 3}, values);
}

std::vector<double> prepared(const Tensor& picture, const TensorType& type, const PictureOptions& options = {}) {
  return elements(picture_to_input(picture, type, options));
}

TEST(Picture, ComesBackAsSaved) {
  const ScratchFolder folder;
  const Tensor saved = random_tensor({DataType::u8, {5, 7, 3}}, 1);
  save_png(folder.path() / "a.png", saved);
  const Tensor loaded = load_picture(folder.path() / "a.png");
  EXPECT_EQ(loaded.shape(), saved.shape());
  EXPECT_TRUE(same_bits(loaded, saved));
}

TEST(Picture, RefusesTooManyPixelsBeforeDecoding) {
  EXPECT_THROW(load_picture(ScratchFolder().write("P5 20000 20000 255 x")), UnsupportedError);
}

TEST(Picture, ReadsOnlyThePnmFilesThatItCanReadRightly) {
  const ScratchFolder folder;
  EXPECT_EQ(load_picture(folder.write("P5\n# made by 1 tool\n2 1\n255\n A")).at(3), 'A');
  EXPECT_THROW(load_picture(folder.write("P5 2 1 255 A")), InvalidError);
  EXPECT_THROW(load_picture(folder.write("P5 1 1 65535 AB")), UnsupportedError);
  EXPECT_THROW(load_picture(folder.write("P5 1 1 100 A")), UnsupportedError);
}

TEST(Picture, FillsChannelsFirstOrLastAndEveryItem) {
  const Tensor picture = colour_row({10, 20, 30, 40, 50, 60});
  const PictureOptions options{.normalization = Normalization{{0, 10, 20}, {10}}};
  EXPECT_THAT(prepared(picture, {DataType::f32, {1, 2, 2, 3}}, options),
              ElementsAre(1, 1, 1, 4, 4, 4, 1, 1, 1, 4, 4, 4));
  EXPECT_THAT(prepared(picture, {DataType::u8, {2, 3, 1, 2}}),
              ElementsAre(10, 40, 20, 50, 30, 60, 10, 40, 20, 50, 30, 60));
}

TEST(Picture, OneChannelTakesTheLuma) {
  EXPECT_THAT(prepared(colour_row({255, 0, 0, 0, 255, 0}), {DataType::u8, {1, 1, 2}}), ElementsAre(76, 150));
}

TEST(Picture, NormalisesAndThenQuantizes) {
  const Tensor picture = grey_picture(1, {0, 100, 151, 255});
  const TensorType type{DataType::i8, {1, 1, 4}, {{0.02F}, {5}}};
  EXPECT_THAT(prepared(picture, type, {.normalization = Normalization{{100}, {50}}}), ElementsAre(-95, 5, 56, 127));
  EXPECT_THAT(prepared(picture, type), ElementsAre(-128, -28, 23, 127));
  EXPECT_THAT(prepared(grey_picture(1, {0, 255}), {DataType::f32, {1, 1, 2}}), ElementsAre(0, 1));
}

TEST(Picture, CropsTheMiddleOrAddsBars) {
  const Tensor picture = grey_picture(2, {1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_THAT(prepared(picture, {DataType::u8, {1, 2, 2}}, {.resize = Resize::crop}), ElementsAre(2, 3, 6, 7));
  EXPECT_THAT(prepared(picture, {DataType::u8, {1, 4, 4}}, {.resize = Resize::letterbox}),
              ElementsAre(0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0));
  EXPECT_THAT(visible_region(picture, {1, 8, 8}, Resize::stretch), FieldsAre(0, 0, 4, 2));
  EXPECT_THAT(visible_region(picture, {1, 8, 8}, Resize::crop), FieldsAre(1, 0, 2, 2));
  EXPECT_THAT(visible_region(picture, {1, 8, 8}, Resize::letterbox), FieldsAre(0, -1, 4, 4));
}

TEST(Picture, AFlatColourSurvivesAnyChangeOfSize) {
  for (const int64_t from : {1, 2, 7, 263, 4001}) {
    for (const int64_t to : {2, 5, 224, 1023}) {
      const Tensor input =
          picture_to_input(Tensor::filled({DataType::u8, {3, from, 3}}, 77), {DataType::u8, {1, 2, to, 3}});
      EXPECT_THAT(input.data<uint8_t>(), testing::Each(77)) << from << " to " << to;
    }
  }
}

TEST(Picture, RefusesShapesAndNormalisationsThatDoNotFit) {
  const Tensor picture = grey_picture(1, {0});
  for (const Shape& shape : {Shape{1, 784}, Shape{1, 8, 8, 4}, Shape{1, 3, 8, 3}, Shape{1, 0, 8, 3}}) {
    EXPECT_THROW(picture_to_input(picture, {DataType::f32, shape}), InvalidError) << to_string(shape);
  }
  for (const Normalization& normalization :
       {Normalization{{1, 2}, {1}}, Normalization{{0}, {0}}, Normalization{{}, {1}}}) {
    EXPECT_THROW(picture_to_input(picture, {DataType::f32, {8, 8, 3}}, {.normalization = normalization}), InvalidError);
  }
}

}  // namespace
}  // namespace fusecl
