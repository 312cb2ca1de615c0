// Reading pictures, and preparing them as a network's input.
//
// A picture is a tensor of type u8[height, width, 3]: red, green and blue, from the top left.
#pragma once

#include <fusecl/tensor.h>

#include <filesystem>
#include <optional>
#include <vector>

namespace fusecl {

/// The most pixels that a picture may have, about 134 million.
inline constexpr int64_t kMaxPicturePixels = int64_t{1} << 27;

/// Reads a PNG, JPEG, BMP, GIF (its first frame) or 8-bit binary PNM file as a viewer shows it: turned upright by its
/// EXIF orientation, with white behind what is transparent. Throws `InvalidError` for a missing or damaged file or
/// another format, and `UnsupportedError` past `kMaxPicturePixels`.
Tensor load_picture(const std::filesystem::path& path);

/// Writes a picture as PNG, whole or not at all. Throws `InvalidError` if the file cannot be written.
void save_png(const std::filesystem::path& path, const Tensor& picture);

/// Which axes of a tensor are a picture's.
struct PictureAxes {
  int height = 0;
  int width = 0;
  int channels = 0;
};

/// Recognises 1 or 3 channels, first or last, with or without a leading batch. Other dimensions may be open.
/// Throws `InvalidError` if `shape` is no picture's, or could be read both ways.
PictureAxes picture_axes(const Shape& shape);

/// pixel -> (pixel - mean) / deviation, on the 0-255 scale, with one value or one for each channel.
struct Normalization {
  std::vector<float> mean{0};
  std::vector<float> deviation{1};
};

/// How a picture of other proportions is fitted to an input.
enum class Resize : uint8_t {
  stretch,    ///< the whole picture, distorted
  crop,       ///< its middle
  letterbox,  ///< the whole picture, between black bars
};

struct PictureOptions {
  Resize resize = Resize::stretch;
  /// Without it, floats get 0 to 1, i8 gets -128 to 127 and other integers get 0 to 255, whatever their quantization.
  std::optional<Normalization> normalization{};
};

/// Resizes (bicubic, antialiased), normalises and then quantizes `picture` into a tensor of `type`. One channel takes
/// the luma, and every item of a batch is the same. Throws `InvalidError` if `type` is no picture's, or if the
/// normalisation does not fit its channels or is not finite.
Tensor picture_to_input(const Tensor& picture, const TensorType& type, const PictureOptions& options = {});

/// A rectangle, in pixels.
struct Region {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

/// The part of `picture` that an input of `shape` shows, which places a network's boxes and masks on the picture.
/// With `Resize::letterbox` it includes the bars, and so reaches past the picture's edges.
Region visible_region(const Tensor& picture, const Shape& shape, Resize resize);

}  // namespace fusecl
