// Camera frames as a network's input, resized and normalised on the device by nodes of the graph.
#pragma once

#include <fusecl/graph.h>
#include <fusecl/picture.h>

namespace fusecl {

/// The bytes of a frame, and the shape of the u8 tensor that holds them.
enum class PixelFormat : uint8_t {
  rgb,   ///< [height, width, 3], as `load_picture` gives it
  bgr,   ///< [height, width, 3], as OpenCV has it
  rgba,  ///< [height, width, 4]; the fourth byte is ignored
  bgra,  ///< [height, width, 4]; likewise
  grey,  ///< [height, width]
  yuyv,  ///< [height, width, 2]: Y U Y V for each two pixels, as USB cameras give it
  nv12,  ///< [height * 3 / 2, width]: all Y, then U V for each 2 x 2 pixels, as video decoders give it
};

/// How Y, U and V stand for colours.
enum class YuvEncoding : uint8_t {
  bt601,  ///< Y from 16 to 235: most cameras
  bt709,  ///< Y from 16 to 235: HD video
  jpeg,   ///< BT.601 with Y from 0 to 255
};

struct FrameFormat {
  int64_t width = 0;
  int64_t height = 0;
  PixelFormat pixels = PixelFormat::rgb;
  /// From the start of one row to the next, if rows are padded. The tensor is then [rows, row_bytes].
  int64_t row_bytes = 0;
  YuvEncoding yuv = YuvEncoding::bt601;

  /// The shape of one frame. Throws `InvalidError` for no pixels, rows that overlap or an odd size where pixels share
  /// their colour, and `UnsupportedError` past `kMaxPicturePixels`.
  Shape shape() const;
};

/// `picture_to_input` as nodes: resizes, normalises and quantizes `frame` into a value of `type`. The pixels are
/// resized in integers, so alike on every device, and are within one level of 255 of the host's.
///
/// `frame` has the shape of `format`, which gives every item of a batch the same picture, or that shape behind the
/// batch size. Throws `InvalidError` if it has neither, and as `picture_to_input` does.
Value frame_to_input(const Value& frame, const FrameFormat& format, const TensorType& type,
                     const PictureOptions& options = {});

/// A copy of `network` whose input number `input` takes frames, one for each item of its batch. The ports keep their
/// names and their order.
Graph with_frame_input(const Graph& network, const FrameFormat& format, const PictureOptions& options = {},
                       size_t input = 0);

/// `visible_region` of a frame.
Region visible_region(const FrameFormat& format, const Shape& shape, Resize resize);

}  // namespace fusecl
