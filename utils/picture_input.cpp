// From a picture to a network's input.
#include <stb_image_resize.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "utils/data_type.h"
#include "utils/picture.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

/// The largest window in `frame` that has the proportions of `model`.
PictureWindow centred(PictureSize frame, PictureSize model) {
  const auto scaled = [](int64_t length, int64_t times, int64_t over, int64_t most) {
    return std::clamp<int64_t>((length * times + over / 2) / over, 1, most);
  };
  const PictureSize size{scaled(frame.width, model.height, model.width, frame.height),
                         scaled(frame.height, model.width, model.height, frame.width)};
  return {(frame.height - size.height) / 2, (frame.width - size.width) / 2, size};
}

Tensor resized(const Tensor& picture, const Fit& fit) {
  if (fit.picture_size == fit.input_size) return picture;
  Tensor result = black_picture(fit.input_size);
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };
  // Not the triangle filter, which fails an assertion inside stb when shrinking by about 1.2 to 1.5.
  const int done = stbir_resize_uint8_generic(
      &picture.data<uint8_t>()[fit.picture_size.offset(fit.source.top, fit.source.left)], narrow(fit.source.size.width),
      narrow(fit.source.size.height), narrow(fit.picture_size.offset(1, 0)),
      &result.data<uint8_t>()[fit.input_size.offset(fit.target.top, fit.target.left)], narrow(fit.target.size.width),
      narrow(fit.target.size.height), narrow(fit.input_size.offset(1, 0)), kPictureChannels, STBIR_ALPHA_CHANNEL_NONE,
      0, STBIR_EDGE_CLAMP, STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, nullptr);
  if (done == 0) fail<UnsupportedError>("the picture is too large to resize");
  return result;
}

int luma(const uint8_t* pixel) {
  return std::inner_product(kLumaShares.begin(), kLumaShares.end(), pixel, kLumaScale / 2) / kLumaScale;
}

double for_channel(const std::vector<float>& values, std::string_view name, int64_t channel, int64_t channels) {
  if (values.size() != 1 && std::ssize(values) != channels) {
    fail("the {} has {} values, but the input has {} channel{}", name, values.size(), channels,
         channels == 1 ? "" : "s");
  }
  const double value = values[channel % values.size()];
  if (!std::isfinite(value)) fail("the {} must be finite", name);
  return value;
}

/// What one channel of an input stores for each of the 256 levels.
std::array<double, 256> stored_levels(const TensorType& type, const std::optional<Normalization>& normalization,
                                      int64_t channel, int64_t channels) {
  std::array<double, 256> levels{};
  if (!normalization) {
    const double lowest = lowest_stored(type.data_type);
    for (int level = 0; level < 256; ++level) levels[level] = is_float(type.data_type) ? level / 255.0 : lowest + level;
    return levels;
  }
  const double mean = for_channel(normalization->mean, "mean", channel, channels);
  const double deviation = for_channel(normalization->deviation, "standard deviation", channel, channels);
  if (deviation == 0) fail("the standard deviation must not be 0");
  for (int level = 0; level < 256; ++level) levels[level] = nearest_stored_value((level - mean) / deviation, type);
  return levels;
}

}  // namespace

Fit::Fit(PictureSize picture, const Shape& shape, Resize resize) : picture_size(picture) {
  const PictureAxes axes = picture_axes(shape);
  if (element_count(shape) == 0) fail("a picture cannot fill the empty shape {}", to_string(shape));
  input_size = {shape[axes.height], shape[axes.width]};
  source = centred(picture_size, resize == Resize::crop ? input_size : picture_size);
  target = centred(input_size, resize == Resize::letterbox ? picture_size : input_size);
}

Region Fit::visible_region() const {
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const double across = real(source.size.width) / real(target.size.width);
  const double down = real(source.size.height) / real(target.size.height);
  return {.left = real(source.left) - real(target.left) * across,
          .top = real(source.top) - real(target.top) * down,
          .width = real(input_size.width) * across,
          .height = real(input_size.height) * down};
}

PictureAxes picture_axes(const Shape& shape) {
  const int rank = static_cast<int>(shape.size());
  if (rank == 3 || rank == 4) {
    const auto holds_channels = [&](int axis) { return shape[axis] == 1 || shape[axis] == kPictureChannels; };
    const bool first = holds_channels(rank - 3);
    const bool last = holds_channels(rank - 1);
    if (first && last)
      fail("the shape {} does not say whether a picture's channels come first or last", to_string(shape));
    if (first) return {.height = rank - 2, .width = rank - 1, .channels = rank - 3};
    if (last) return {.height = rank - 3, .width = rank - 2, .channels = rank - 1};
  }
  fail("the shape {} is not that of a picture with 1 or 3 channels", to_string(shape));
}

Tensor picture_to_input(const Tensor& picture, const TensorType& type, const PictureOptions& options) {
  if (type.data_type == DataType::boolean || type.quantization.per_axis()) {
    fail("a picture cannot fill booleans or a tensor with several scales");
  }
  const Fit fit(picture_size(picture), type.shape, options.resize);
  const Tensor fitted = resized(picture, fit);
  const uint8_t* pixels = fitted.data<uint8_t>().data();
  const int64_t pixel_count = fit.input_size.height * fit.input_size.width;

  const int channel_axis = picture_axes(type.shape).channels;
  const int64_t channels = type.shape[channel_axis];
  const int64_t channel_stride = element_count(type.shape, channel_axis + 1, type.rank());
  const int64_t pixel_stride = channel_axis == type.rank() - 1 ? channels : 1;
  Tensor input(type);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const std::array<double, 256> levels = stored_levels(type, options.normalization, channel, channels);
    with_element_type(type.data_type, [&]<class T>(T) {
      T* target = &input.data<T>()[channel * channel_stride];
      for (int64_t index = 0; index < pixel_count; ++index) {
        const uint8_t* pixel = pixels + index * kPictureChannels;
        target[index * pixel_stride] = from_double<T>(levels[channels == 1 ? luma(pixel) : pixel[channel]]);
      }
    });
  }

  const std::span<std::byte> item = input.bytes().first(pixel_count * channels * size_of(type.data_type));
  for (size_t start = item.size(); start < input.bytes().size(); start += item.size()) {
    std::ranges::copy(item, &input.bytes()[start]);
  }
  return input;
}

Region visible_region(const Tensor& picture, const Shape& shape, Resize resize) {
  return Fit(picture_size(picture), shape, resize).visible_region();
}

}  // namespace fusecl
