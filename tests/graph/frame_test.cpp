// Frames prepared by nodes of the graph, against the host's picture path.
#include <gmock/gmock.h>

#include <cmath>

#include "graph/reference/reference.h"
#include "tests/support/checks.h"
#include "tests/support/device_check.h"

namespace fusecl {
namespace {

using enum DataType;
using enum PixelFormat;
using enum Resize;
using testing::HasSubstr;

/// Stores each level as itself.
const PictureOptions kLevels{.normalization = Normalization{}};

Tensor noise(Shape shape, uint32_t seed = 1) {
  return random_tensor({u8, std::move(shape)}, seed);
}

Tensor by_nodes(const Tensor& frame, const FrameFormat& format, const TensorType& type, const PictureOptions& options) {
  return constant_value(frame_to_input(Graph().constant(frame), format, type, options)).value();
}

double largest_difference(const Tensor& got, const Tensor& want) {
  EXPECT_EQ(got.type(), want.type());
  double largest = 0;
  for (int64_t index = 0; index < want.size(); ++index)
    largest = std::max(largest, std::abs(got.at(index) - want.at(index)));
  return largest;
}

TEST(Frame, IsResizedAsOnTheHost) {
  for (const Resize resize : {stretch, crop, letterbox}) {
    for (const auto& [height, width] : {std::pair(1, 1), {5, 9}, {12, 16}, {17, 20}, {12, 47}, {301, 58}, {480, 641}}) {
      const Tensor picture = noise({height, width, 3});
      const PictureOptions options{resize, Normalization{}};
      for (const TensorType& type : {TensorType{f32, {1, 12, 16, 3}}, {f32, {2, 3, 12, 16}}, {u8, {12, 16, 1}}}) {
        const Tensor got = by_nodes(picture, {width, height}, type, options);
        const Tensor want = picture_to_input(picture, type, options);
        EXPECT_LE(largest_difference(got, want), height == 12 && width == 16 ? 0 : 1) << height << " x " << width;
        EXPECT_EQ(visible_region(FrameFormat{width, height}, type.shape, resize).left,
                  visible_region(picture, type.shape, resize).left);
      }
    }
  }
}

TEST(Frame, IsNormalisedAndQuantizedAsOnTheHost) {
  const Tensor picture = noise({20, 30, 3});
  const Shape shape{1, 20, 30, 3};
  const Normalization each{{123.7, 116.3, 103.5}, {58.4, 57.1, 57.4}};
  for (const TensorType& type : {TensorType{f32, shape}, {f16, shape}, {i8, shape, {{0.02}, {-14}}}, {i32, shape}}) {
    for (const PictureOptions& options : {PictureOptions{}, {.normalization = each}})
      EXPECT_EQ(
          largest_difference(by_nodes(picture, {30, 20}, type, options), picture_to_input(picture, type, options)), 0);
  }
}

/// The picture that `frame` shows, by the formulas that the standards publish.
Tensor decoded(const Tensor& frame, const FrameFormat& format) {
  const int64_t row_bytes = frame.size() / frame.shape()[0];
  Tensor picture({u8, {format.height, format.width, 3}});
  for (int64_t row = 0; row < format.height; ++row) {
    for (int64_t x = 0; x < format.width; ++x) {
      const auto at = [&](int64_t byte, int64_t line = -1) {
        return frame.at((line < 0 ? row : line) * row_bytes + byte);
      };
      const auto from_yuv = [&](double y, double u, double v) -> std::array<double, 3> {
        u -= 128, v -= 128;
        if (format.yuv == YuvEncoding::jpeg) return {y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u};
        y = 1.164384 * (y - 16);
        if (format.yuv == YuvEncoding::bt709)
          return {y + 1.792741 * v, y - 0.213249 * u - 0.532909 * v, y + 2.112402 * u};
        return {y + 1.596027 * v, y - 0.391762 * u - 0.812968 * v, y + 2.017232 * u};
      };
      const int64_t start = x * (format.pixels == rgba || format.pixels == bgra ? 4 : 3);
      std::array colour{at(x), at(x), at(x)};
      if (format.pixels == rgb || format.pixels == rgba) colour = {at(start), at(start + 1), at(start + 2)};
      if (format.pixels == bgr || format.pixels == bgra) colour = {at(start + 2), at(start + 1), at(start)};
      if (format.pixels == yuyv) colour = from_yuv(at(2 * x), at(x / 2 * 4 + 1), at(x / 2 * 4 + 3));
      if (format.pixels == nv12)
        colour = from_yuv(at(x), at(x / 2 * 2, format.height + row / 2), at(x / 2 * 2 + 1, format.height + row / 2));
      for (int channel = 0; channel < 3; ++channel)
        picture.set((row * format.width + x) * 3 + channel, colour[channel] + 0.5);
    }
  }
  return picture;
}

TEST(Frame, EveryFormatShowsItsPicture) {
  const TensorType type{f32, {1, 9, 9, 3}};
  for (const PixelFormat pixels : {rgb, bgr, rgba, bgra, grey, yuyv, nv12}) {
    for (const YuvEncoding yuv : {YuvEncoding::bt601, YuvEncoding::bt709, YuvEncoding::jpeg}) {
      const FrameFormat format{22, 16, pixels, yuv == YuvEncoding::bt709 ? 91 : 0, yuv};
      // Bytes from 96 to 159 are colours that RGB has.
      Tensor frame = noise(format.shape());
      for (uint8_t& byte : frame.data<uint8_t>()) byte = 96 + byte / 4;
      const PictureOptions options{crop, Normalization{}};
      EXPECT_LE(largest_difference(by_nodes(frame, format, type, options),
                                   picture_to_input(decoded(frame, format), type, options)),
                1)
          << static_cast<int>(pixels);
    }
  }
}

TEST(Frame, EachItemOfABatchHasItsOwn) {
  Tensor frames = noise({2, 10, 14, 3});
  Tensor got = by_nodes(frames, {14, 10}, {f32, {2, 6, 6, 3}}, kLevels);
  const TensorType item{f32, {6, 6, 3}};
  const Tensor second = Tensor::wrap({u8, {10, 14, 3}}, &frames.data<uint8_t>()[420]);
  EXPECT_LE(largest_difference(Tensor::wrap(item, &got.data<float>()[108]), picture_to_input(second, item, kLevels)),
            1);
}

TEST(Frame, MistakesAreNamed) {
  const auto error_for = [](const FrameFormat& format, const TensorType& type = {f32, {1, 8, 8, 3}}) {
    return error_of([&] { frame_to_input(Graph().input("frame", {4, 6, 3}, u8), format, type); });
  };
  EXPECT_THAT(error_for({4, 6}), HasSubstr("frame_to_input(u8[4, 6, 3]): a frame of this format is u8[6, 4, 3]"));
  EXPECT_THAT(error_for({}), HasSubstr("0 x 0 is no size"));
  EXPECT_THAT(error_for({5, 4, yuyv}), HasSubstr("cannot be 5 x 4"));
  EXPECT_THAT(error_for({6, 4, rgb, 17}), HasSubstr("6 pixels take 18"));
  EXPECT_THAT(error_for({6, 4}, {f32, {1, 10}}), HasSubstr("not that of a picture"));
  EXPECT_THROW((FrameFormat{1 << 20, 1 << 20}.shape()), UnsupportedError);
}

TEST(Embed, JoinsGraphsAndNamesAMismatch) {
  TestGraph part;
  const Value a = part.in({3});
  part.out(a - part.in({3}));
  part.out(a);
  Graph whole;
  const Value x = whole.constant(Tensor({3}, std::vector<float>{1, 2, 3}));
  const std::vector<Value> results = embed(whole, part, {x * 10, x});
  EXPECT_THAT(elements(constant_value(results[0]).value()), testing::ElementsAre(9, 18, 27));
  EXPECT_THAT(elements(constant_value(results[1]).value()), testing::ElementsAre(10, 20, 30));
  EXPECT_THAT(error_of([&] {
                embed(whole, part, {x, whole.scalar(1)});
              }),
              HasSubstr("'in1' must be f32[3], but is f32[]"));
  EXPECT_THAT(error_of([&] { embed(whole, part, {x, a}); }), HasSubstr("another graph"));
}

class FrameKernels : public KernelTest {};

TEST_P(FrameKernels, GiveTheReferencesLevels) {
  for (const auto& [format, shape] : {std::pair<FrameFormat, Shape>({37, 21, bgr, 112}, {1, 3, 10, 10}),
                                      {{38, 22, nv12}, {1, 10, 10, 3}},
                                      {{6, 8, yuyv}, {10, 10, 1}}}) {
    const Resize resize = format.pixels == bgr ? letterbox : crop;
    graph_.out(frame_to_input(graph_.in(format.shape(), u8), format, {i32, shape}, {.resize = resize}));
  }
  EXPECT_TRUE(matches({}, Precision::f16));
}

FUSECL_FOR_KERNEL_CLASSES(FrameKernels, KernelClass::cpu, KernelClass::desktop);

TEST(Frame, StandsInFrontOfAQuantizedModel) {
  const Graph model = load_model(FUSECL_SOURCE_DIR "/tests/tflite/fixtures/one_item_int8.tflite").graph();
  const FrameFormat format{64, 48};
  const PictureOptions options{letterbox, Normalization{{128}, {128}}};
  const Graph graph = with_frame_input(model, format, options);
  EXPECT_EQ(graph.inputs()[0].name, model.inputs()[0].name);
  EXPECT_EQ(graph.outputs()[0].name, model.outputs()[0].name);

  const Tensor frame = noise(format.shape());
  const Tensor prepared = by_nodes(frame, format, model.inputs()[0].type, options);
  EXPECT_EQ(elements(compile(graph, test_device()).run({frame})[0]),
            elements(reference::run(*model.ir(), {prepared})[0]));
}

}  // namespace
}  // namespace fusecl
