#include "frontends/cli/canvas.h"

#include <stb_easy_font.h>

#include <algorithm>
#include <cmath>

#include "utils/data_type.h"

namespace fusecl::cli {
namespace {

constexpr float kTintOpacity = 0.45F;
constexpr size_t kMaxCaptionLength = 48;

/// The font's measures, in strokes.
constexpr int kLineHeight = 12;
constexpr int kMargin = 2;

/// As stb_easy_font writes it: four for each rectangle of a letter, clockwise from the top left.
struct Vertex {
  float x, y, z;
  uint32_t colour;
};
constexpr size_t kMaxVerticesPerLetter = 64;

}  // namespace

Canvas::Canvas(const Tensor& picture)
    : picture_(picture.clone()), size_(picture_size(picture)), scale_(1 + std::min(size_.height, size_.width) / 400) {}

void Canvas::draw_box(const Region& box, int64_t class_index, const std::string& caption) {
  const Colour colour = colour_of(class_index);
  const auto line = static_cast<double>(scale_ + 1);
  fill({box.left, box.top, box.width, line}, colour);
  fill({box.left, box.top + box.height - line, box.width, line}, colour);
  fill({box.left, box.top, line, box.height}, colour);
  fill({box.left + box.width - line, box.top, line, box.height}, colour);
  draw_tag(box.left, box.top >= tag_height() ? box.top - tag_height() : box.top, colour, caption);
}

void Canvas::draw_mask(const Tensor& classes, const Region& frame) {
  const std::span<const int32_t> cells = classes.data<int32_t>();
  const PictureSize grid{classes.shape()[0], classes.shape()[1]};
  const auto cell_of = [](int64_t pixel, double start, double length, int64_t count) {
    return from_double<int64_t>(
        std::floor((static_cast<double>(pixel) + 0.5 - start) / length * static_cast<double>(count)));
  };
  const auto class_at = [&](int64_t row, int64_t column) {
    const int64_t y = cell_of(row, frame.top, frame.height, grid.height);
    const int64_t x = cell_of(column, frame.left, frame.width, grid.width);
    return y < 0 || y >= grid.height || x < 0 || x >= grid.width ? 0 : cells[y * grid.width + x];
  };
  for (int64_t row = 0; row < size_.height; ++row) {
    for (int64_t column = 0; column < size_.width; ++column) {
      const int32_t here = class_at(row, column);
      if (here == 0) continue;
      const bool on_edge = class_at(row - scale_, column) != here || class_at(row + scale_, column) != here ||
                           class_at(row, column - scale_) != here || class_at(row, column + scale_) != here;
      blend(row, column, colour_of(here), on_edge ? 1 : kTintOpacity);
    }
  }
}

void Canvas::draw_legend(int64_t class_index, const std::string& caption) {
  draw_tag(0, tag_height() * legend_lines_++, colour_of(class_index), caption);
}

Canvas::Colour Canvas::colour_of(int64_t class_index) {
  // All are light enough for black letters.
  constexpr std::array<Colour, 11> kPalette{{{255, 214, 10},
                                             {50, 225, 110},
                                             {70, 190, 255},
                                             {255, 110, 110},
                                             {215, 140, 255},
                                             {255, 160, 50},
                                             {60, 235, 220},
                                             {255, 140, 200},
                                             {190, 240, 70},
                                             {150, 160, 255},
                                             {220, 190, 150}}};
  return kPalette[static_cast<uint64_t>(class_index) % kPalette.size()];
}

void Canvas::blend(int64_t row, int64_t column, const Colour& colour, float opacity) {
  uint8_t* level = &picture_.data<uint8_t>()[size_.offset(row, column)];
  for (const uint8_t wanted : colour) {
    *level = static_cast<uint8_t>(std::lerp(static_cast<float>(*level), static_cast<float>(wanted), opacity));
    ++level;
  }
}

void Canvas::fill(const Region& region, const Colour& colour) {
  const auto pixel = [](double position, int64_t limit) {
    return std::clamp<int64_t>(from_double<int64_t>(std::round(position)), 0, limit);
  };
  const int64_t bottom = pixel(region.top + region.height, size_.height);
  const int64_t right = pixel(region.left + region.width, size_.width);
  for (int64_t row = pixel(region.top, size_.height); row < bottom; ++row) {
    for (int64_t column = pixel(region.left, size_.width); column < right; ++column) blend(row, column, colour, 1);
  }
}

void Canvas::draw_tag(double left, double top, const Colour& background, std::string text) {
  // The font has printable ASCII only, and reads outside its tables for anything else.
  text.resize(std::min(text.size(), kMaxCaptionLength));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');

  const auto scale = static_cast<double>(scale_);
  const double width = (stb_easy_font_width(text.data()) + 2 * kMargin) * scale;
  left = std::round(std::max(0.0, std::min(left, static_cast<double>(size_.width) - width)));
  top = std::round(top);
  fill({left, top, width, tag_height()}, background);

  std::vector<Vertex> vertices(text.size() * kMaxVerticesPerLetter);
  const int rectangles = stb_easy_font_print(kMargin, kMargin, text.data(), nullptr, vertices.data(),
                                             static_cast<int>(vertices.size() * sizeof(Vertex)));
  for (int index = 0; index < rectangles; ++index) {
    const Vertex& first = vertices[4 * index];
    const Vertex& opposite = vertices[4 * index + 2];
    fill(
        {left + first.x * scale, top + first.y * scale, (opposite.x - first.x) * scale, (opposite.y - first.y) * scale},
        {});
  }
}

double Canvas::tag_height() const {
  return static_cast<double>(kLineHeight * scale_);
}

}  // namespace fusecl::cli
