// The checked view of a picture that reading, resizing and drawing share.
#pragma once

#include <fusecl/picture.h>

#include <array>

#include "utils/fail.h"

namespace fusecl {

inline constexpr int kPictureChannels = 3;
/// The shares of red, green and blue in the luma of ITU-R BT.601, and their sum. Grey stays as it is.
inline constexpr std::array kLumaShares{299, 587, 114};
inline constexpr int kLumaScale = 1000;

struct PictureSize {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const PictureSize&) const = default;
  /// Where a pixel's red stands among the picture's elements.
  int64_t offset(int64_t row, int64_t column) const { return (row * width + column) * kPictureChannels; }
};

/// Whole pixels in the middle of a picture.
struct PictureWindow {
  int64_t top = 0;
  int64_t left = 0;
  PictureSize size;
};

/// Which pixels of a picture go to which pixels of an input.
struct Fit {
  Fit(PictureSize picture, const Shape& shape, Resize resize);

  Region visible_region() const;

  PictureSize picture_size;
  PictureSize input_size;
  PictureWindow source;
  PictureWindow target;
};

/// Throws unless `picture` is u8[height, width, 3] with at least one pixel.
inline PictureSize picture_size(const Tensor& picture) {
  const Shape& shape = picture.shape();
  if (picture.data_type() != DataType::u8 || shape.size() != 3 || shape[2] != kPictureChannels || picture.size() == 0) {
    fail("a picture is u8[height, width, 3], not {}", to_string(picture.type()));
  }
  return {shape[0], shape[1]};
}

inline Tensor black_picture(PictureSize size) {
  return Tensor({DataType::u8, {size.height, size.width, kPictureChannels}});
}

}  // namespace fusecl
