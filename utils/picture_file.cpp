// Decoding and encoding picture files.
#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <array>
#include <climits>

#include "utils/file.h"
#include "utils/picture.h"

namespace fusecl {
namespace {

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";

const unsigned char* as_unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// stb also tries formats with no signature, and so would decode many a file that is no picture.
bool has_known_signature(std::string_view file) {
  constexpr std::array<std::string_view, 6> kSignatures{kPngSignature, "\xFF\xD8", "BM", "GIF8", "P5", "P6"};
  return std::ranges::any_of(kSignatures, [&](std::string_view signature) { return file.starts_with(signature); });
}

/// The contents of a PNG file's eXIf chunk, if it has one. A chunk is a length, a name, the contents and a checksum.
std::string_view png_exif_chunk(std::string_view file) {
  for (size_t start = kPngSignature.size(); start + 8 <= file.size();) {
    const size_t length = exif_get_long(as_unsigned(file) + start, EXIF_BYTE_ORDER_MOTOROLA);
    if (file.substr(start + 4, 4) == "eXIf") return file.substr(start + 8, length);
    start += length + 12;
  }
  return {};
}

/// From 1, upright, to 8.
int exif_orientation(std::string_view file) {
  std::string chunk("Exif\0\0", 6);
  if (file.starts_with(kPngSignature)) file = chunk.append(png_exif_chunk(file));
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(exif_data_new_from_data(as_unsigned(file), file.size()),
                                                            exif_data_unref);
  const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

/// Feeds stb, which takes the bytes past the end of a file as zeros, and notes when it asks for them.
struct Reader {
  std::string_view rest;
  bool ran_out = false;

  static int read(void* user, char* target, int size) {
    Reader& reader = *static_cast<Reader*>(user);
    reader.ran_out |= reader.rest.empty();
    const size_t count = reader.rest.copy(target, size);
    reader.rest.remove_prefix(count);
    return static_cast<int>(count);
  }
  static void skip(void* user, int count) {
    std::string_view& rest = static_cast<Reader*>(user)->rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }
  static int at_end(void* user) { return static_cast<int>(static_cast<Reader*>(user)->rest.empty()); }
};

/// stb assumes, without looking, that a PNM file's levels go up to 255 and that all of them are there.
void check_pnm(std::string_view file, int64_t level_count) {
  const auto take_while = [&](const auto& condition) {
    const std::string_view taken = file.substr(0, std::ranges::find_if_not(file, condition) - file.begin());
    file.remove_prefix(taken.size());
    return taken;
  };
  // The header is the signature, the width, the height and the highest level, with comments from '#' on.
  std::string_view highest;
  for (int fields = 0; fields < 4 && !file.empty();) {
    take_while([](char letter) { return letter <= ' '; });
    const bool comment = file.starts_with('#');
    highest = take_while([&](char letter) { return comment ? letter != '\n' : letter > ' '; });
    fields += comment ? 0 : 1;
  }
  if (std::ssize(file) <= level_count) fail("the picture is cut off");
  if (highest != "255") fail<UnsupportedError>("PNM levels must go from 0 to 255; save the picture as PNG");
}

/// Grey, or red, green and blue, and then perhaps alpha, as the file stores them.
struct Decoded {
  PictureSize size;
  int channels;
  std::shared_ptr<uint8_t> pixels;
};

Decoded decode(std::string_view file) {
  if (!has_known_signature(file)) fail("it is not a PNG, JPEG, BMP, GIF or binary PNM picture");
  if (file.size() > INT_MAX) fail<UnsupportedError>("it is past the limit of 2 GiB");
  int width = 0;
  int height = 0;
  int channels = 0;
  stbi_info_from_memory(as_unsigned(file), static_cast<int>(file.size()), &width, &height, &channels);
  // A BMP file gives a negative height if its rows run from the top.
  if (std::abs(int64_t{width} * height) > kMaxPicturePixels) {
    fail<UnsupportedError>("its {} x {} pixels are past the limit of {}", width, std::abs(int64_t{height}),
                           kMaxPicturePixels);
  }
  if (file.starts_with('P')) check_pnm(file, int64_t{width} * height * channels);

  Reader reader{file};
  const stbi_io_callbacks callbacks{Reader::read, Reader::skip, Reader::at_end};
  uint8_t* pixels = stbi_load_from_callbacks(&callbacks, &reader, &width, &height, &channels, STBI_default);
  Decoded decoded{{height, width}, channels, {pixels, stbi_image_free}};
  const std::string_view reason = pixels == nullptr && stbi_failure_reason() != nullptr ? stbi_failure_reason() : "";
  if (reader.ran_out || reason == "outofdata") fail("the picture is cut off");
  if (pixels == nullptr) fail("the picture is damaged or of a rare kind ({})", reason);
  if (width <= 0 || height <= 0) fail("the picture has no pixels");
  return decoded;
}

Tensor upright_on_white(const Decoded& decoded, int orientation) {
  if (orientation == 1 && decoded.channels == kPictureChannels) {
    const Shape shape{decoded.size.height, decoded.size.width, kPictureChannels};
    return Tensor::wrap({DataType::u8, shape}, decoded.pixels.get(), decoded.pixels);
  }
  const bool is_grey = decoded.channels < kPictureChannels;
  const bool has_alpha = decoded.channels % 2 == 0;
  // Each orientation is a choice of swapping the axes and of reversing the stored rows and columns.
  const bool swapped = orientation >= 5;
  const bool rows_reversed = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool columns_reversed = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;

  const auto [height, width] = decoded.size;
  const PictureSize size = swapped ? PictureSize{width, height} : decoded.size;
  Tensor picture = black_picture(size);
  const std::span<uint8_t> target = picture.data<uint8_t>();
  const uint8_t* source = decoded.pixels.get();
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t column = 0; column < width; ++column, source += decoded.channels) {
      const int64_t y = rows_reversed ? height - 1 - row : row;
      const int64_t x = columns_reversed ? width - 1 - column : column;
      const int64_t offset = swapped ? size.offset(x, y) : size.offset(y, x);
      const int alpha = has_alpha ? source[decoded.channels - 1] : 255;
      for (int channel = 0; channel < kPictureChannels; ++channel) {
        target[offset + channel] = (source[is_grey ? 0 : channel] * alpha + 255 * (255 - alpha) + 127) / 255;
      }
    }
  }
  return picture;
}

}  // namespace

Tensor load_picture(const std::filesystem::path& path) {
  const MappedFile file = map_file(path);
  const Decoded decoded = with_context("cannot read " + path.string(), [&] { return decode(file.text()); });
  return upright_on_white(decoded, exif_orientation(file.text()));
}

void save_png(const std::filesystem::path& path, const Tensor& picture) {
  const PictureSize size = picture_size(picture);
  std::string file;
  const auto append = [](void* user, void* bytes, int count) {
    static_cast<std::string*>(user)->append(static_cast<const char*>(bytes), count);
  };
  if (stbi_write_png_to_func(append, &file, static_cast<int>(size.width), static_cast<int>(size.height),
                             kPictureChannels, picture.bytes().data(), 0) == 0) {
    fail<UnsupportedError>("cannot write {}: the picture is too large to encode", path.string());
  }
  write_file(path, file);
}

}  // namespace fusecl
