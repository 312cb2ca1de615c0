// A frame is resized down its columns first. That pass treats each row as plain bytes, whatever they mean, so it runs
// on whole vectors, and it leaves few rows for the pass along them. Colours are converted last, on the fewest pixels.
#include <fusecl/embed.h>
#include <fusecl/frame.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/api/append.h"
#include "graph/api/gathers.h"
#include "graph/api/resample.h"
#include "utils/picture.h"
#include "utils/shape.h"

namespace fusecl {
namespace {

using enum PixelFormat;

// The fraction bits of the fixed-point numbers. A level's 8, these and the filter's overshoot stay within an i32.
constexpr int kWeightBits = 15;
constexpr int kLevelBits = 6;
constexpr int kColourBits = 14;
constexpr int64_t kLevels = 256;
constexpr double kCatmullRom = -0.5;

/// The bytes that a pixel takes of its row.
int64_t pixel_bytes(PixelFormat pixels) {
  constexpr std::array kBytes{3, 3, 4, 4, 1, 2, 1};
  return kBytes.at(static_cast<size_t>(pixels));
}

/// The host's filter, from the `inputs` cells that start at `first` to `outputs` cells. It widens as it shrinks.
ResampleTable bicubic_table(int64_t first, int64_t inputs, int64_t outputs) {
  const double widening = std::max(static_cast<double>(inputs) / static_cast<double>(outputs), 1.0);
  const double reach = inputs == outputs ? 0.5 : 2 * widening;
  ResampleTable table{.taps = static_cast<int64_t>(std::ceil(2 * reach))};
  for (const double position : source_positions(inputs, outputs, ResizeCoordinates::half_pixel)) {
    const auto start = static_cast<int64_t>(std::floor(position - reach)) + 1;
    double sum = 0;
    for (int64_t cell = start; cell < start + table.taps; ++cell) {
      table.indices.push_back(static_cast<int32_t>(first + std::clamp<int64_t>(cell, 0, inputs - 1)));
      sum += table.weights.emplace_back(cubic_weight((static_cast<double>(cell) - position) / widening, kCatmullRom));
    }
    for (double& weight : std::span(table.weights).last(table.taps)) weight /= sum;
  }
  return table;
}

/// The same filter on a plane that starts at `first`, and has one cell for each two.
ResampleTable on_half_plane(ResampleTable table, int64_t first = 0) {
  for (int32_t& index : table.indices) index = static_cast<int32_t>(first + index / 2);
  return table;
}

/// Rounds away `bits` fraction bits.
Value without_bits(const Value& x, int bits) {
  return floor_divide(x + std::ldexp(1, bits - 1), std::ldexp(1, bits));
}

/// Filters axis 1 of [outer, cells, inner], whose fraction bits go from `bits` to `kLevelBits`.
Value filtered(const Value& x, const ResampleTable& table, int bits) {
  // One tap whose fixed-point weight is 1 leaves the other axis alone.
  const ResampleTable unchanged{1, {0}, {std::ldexp(1, -kWeightBits)}};
  const Value sums = resample(reshape(x, {x.dim(0), x.dim(1), 1, x.dim(2)}), table, unchanged, kWeightBits);
  return reshape(without_bits(sums, bits + kWeightBits - kLevelBits), {x.dim(0), -1, x.dim(2)});
}

class FrameResizer {
 public:
  /// `frames` are [items, rows, bytes].
  FrameResizer(const Value& frames, const FrameFormat& format, const Fit& fit)
      : bytes_(slice(frames, 2, 0, format.width * pixel_bytes(format.pixels))),
        format_(format),
        rows_(bicubic_table(fit.source.top, fit.source.size.height, fit.target.size.height)),
        columns_(bicubic_table(fit.source.left, fit.source.size.width, fit.target.size.width)) {}

  /// Red, green and blue, or grey alone, as i32[items * height, width, channels] from 0 to 255.
  Value levels() const {
    const PixelFormat pixels = format_.pixels;
    const Value lines = filtered(bytes_, rows_, 0);
    if (pixels == yuyv) {
      return from_yuv(along_rows(slice(lines, 2, 0, lines.dim(2), 2), columns_, 1),
                      along_rows(slice(lines, 2, 1, lines.dim(2), 2), on_half_plane(columns_), 2));
    }
    const Value resized = along_rows(lines, columns_, pixel_bytes(pixels));
    if (pixels == nv12) {
      const Value colour_lines = filtered(bytes_, on_half_plane(rows_, format_.height), 0);
      return from_yuv(resized, along_rows(colour_lines, on_half_plane(columns_), 2));
    }
    const Value colours = slice(to_levels(resized, kLevelBits), 2, 0, kPictureChannels);
    return pixels == bgr || pixels == bgra ? slice(colours, 2, -1, -kPictureChannels - 1, -1) : colours;
  }

 private:
  static Value along_rows(const Value& lines, const ResampleTable& table, int64_t channels) {
    return filtered(reshape(lines, {lines.dim(0) * lines.dim(1), -1, channels}), table, kLevelBits);
  }

  static Value to_levels(const Value& x, int bits) { return clamp(without_bits(x, bits), 0, kLevels - 1); }

  Value from_yuv(const Value& y, const Value& uv) const {
    const bool is_full_range = format_.yuv == YuvEncoding::jpeg;
    const double red = format_.yuv == YuvEncoding::bt709 ? 0.2126 : 0.299;
    const double blue = format_.yuv == YuvEncoding::bt709 ? 0.0722 : 0.114;
    const double green = 1 - red - blue;
    const auto term = [&](const Value& plane, int zero, double range, std::array<double, 3> shares) {
      Tensor factors({DataType::i32, {kPictureChannels}});
      for (int channel = 0; channel < kPictureChannels; ++channel)
        factors.set(channel, std::round(std::ldexp(shares[channel] * (is_full_range ? 1 : 255 / range), kColourBits)));
      return (plane - std::ldexp(zero, kLevelBits)) * plane.graph().constant(factors);
    };
    const Value grey_part = term(y, is_full_range ? 0 : 16, 219, {1, 1, 1});
    const Value u_part = term(slice(uv, 2, 0, 1), 128, 224, {0, -2 * (1 - blue) * blue / green, 2 * (1 - blue)});
    const Value v_part = term(slice(uv, 2, 1, 2), 128, 224, {2 * (1 - red), -2 * (1 - red) * red / green, 0});
    return to_levels(grey_part + u_part + v_part, kLevelBits + kColourBits);
  }

  Value bytes_;
  FrameFormat format_;
  ResampleTable rows_;
  ResampleTable columns_;
};

Value luma_of(const Value& colours) {
  Value sum = colours.graph().scalar(kLumaScale / 2.0, DataType::i32);
  for (int channel = 0; channel < kPictureChannels; ++channel)
    sum = sum + slice(colours, -1, channel, channel + 1) * kLumaShares[channel];
  return sum / kLumaScale;
}

/// What an input of `type` stores for each level, as [level, channel]. The host's own path fills it in, from a ramp.
Tensor stored_levels(const TensorType& type, int64_t channels, const PictureOptions& options) {
  // With one row, the shape would not show where the channels are.
  Tensor ramp = black_picture({2, kLevels});
  for (int64_t index = 0; index < ramp.size(); ++index)
    ramp.data<uint8_t>()[index] = index / kPictureChannels % kLevels;
  return picture_to_input(ramp, {type.data_type, {2, kLevels, channels}, type.quantization}, options)
      .reshaped({2 * kLevels * channels});
}

int64_t batch_of(const Shape& input_shape) {
  return input_shape.size() == 4 ? input_shape.front() : 1;
}

}  // namespace

Shape FrameFormat::shape() const {
  if (width < 1 || height < 1) fail("{} x {} is no size for a frame", width, height);
  if (width > kMaxPicturePixels / height)
    fail<UnsupportedError>("a frame of {} x {} pixels is past the limit of {}", width, height, kMaxPicturePixels);
  if (((pixels == yuyv || pixels == nv12) && width % 2 != 0) || (pixels == nv12 && height % 2 != 0))
    fail("pairs of pixels share their colour in this format, so a frame cannot be {} x {}", width, height);
  const int64_t rows = pixels == nv12 ? height / 2 * 3 : height;
  const int64_t bytes = pixel_bytes(pixels);
  if (row_bytes == 0) return bytes == 1 ? Shape{rows, width} : Shape{rows, width, bytes};
  if (row_bytes < width * bytes) fail("row_bytes is {}, but {} pixels take {}", row_bytes, width, width * bytes);
  return {rows, row_bytes};
}

Value frame_to_input(const Value& frame, const FrameFormat& format, const TensorType& type,
                     const PictureOptions& options) {
  return compose("frame_to_input", {frame}, [&] {
    const Shape one = format.shape();
    const Fit fit({format.height, format.width}, type.shape, options.resize);
    const int64_t items = frame.shape() == one ? 1 : batch_of(type.shape);
    if (frame.data_type() != DataType::u8 || (frame.shape() != one && frame.shape() != prepended(items, one)))
      fail("a frame of this format is u8{}, and the input has a batch of {}", to_string(one), batch_of(type.shape));

    const PictureAxes axes = picture_axes(type.shape);
    const int64_t channels = type.shape[axes.channels];
    const Value bytes = reshape(cast_like(frame, {DataType::u8}), {items, one.front(), -1});
    Value levels = FrameResizer(bytes, format, fit).levels();
    if (channels < levels.dim(-1)) levels = luma_of(levels);

    const auto [top, left, size] = fit.target;
    levels = reshape(levels, {items, size.height, size.width, -1});
    if (size != fit.input_size) {
      const Shape after{0, fit.input_size.height - size.height - top, fit.input_size.width - size.width - left, 0};
      levels = pad(levels, {.before = {0, top, left, 0}, .after = after});
    }

    Graph graph = frame.graph();
    const Value places = levels * static_cast<double>(channels) + counting(graph, {channels});
    Value input = gather(graph.constant(stored_levels(type, channels, options)), places);
    if (axes.channels < axes.height) input = transpose(input, {0, 3, 1, 2});
    return items == batch_of(type.shape) ? reshape(input, type.shape) : broadcast_to(input, type.shape);
  });
}

Graph with_frame_input(const Graph& network, const FrameFormat& format, const PictureOptions& options, size_t input) {
  const std::vector<Port> ports = network.inputs();
  if (input >= ports.size()) fail("there is no input {}: the graph has {}", input, ports.size());
  Graph graph;
  graph.set_layer_name("frame");
  std::vector<Value> values;
  for (const auto& [name, type] : ports) {
    if (values.size() == input) {
      const int64_t items = batch_of(type.shape);
      const Value frame =
          graph.input(name, items == 1 ? format.shape() : prepended(items, format.shape()), DataType::u8);
      values.push_back(frame_to_input(frame, format, type, options));
    } else {
      values.push_back(graph.input(name, type.shape, type.data_type, type.quantization));
    }
  }
  graph.set_layer_name("");
  const std::vector<Value> results = embed(graph, network, values);
  for (size_t index = 0; index < results.size(); ++index)
    graph.output(network.ir()->outputs()[index].name, results[index]);
  return graph;
}

Region visible_region(const FrameFormat& format, const Shape& shape, Resize resize) {
  static_cast<void>(format.shape());  // Throws for a size that no frame has.
  return Fit({format.height, format.width}, shape, resize).visible_region();
}

}  // namespace fusecl
