// Drawing boxes and masks on a picture.
#pragma once

#include <array>
#include <string>

#include "utils/picture.h"

namespace fusecl::cli {

/// Each class has a colour. Lines and letters grow with the picture, and what falls outside it is left out.
class Canvas {
 public:
  explicit Canvas(const Tensor& picture);

  void draw_box(const Region& box, int64_t class_index, const std::string& caption);
  /// Tints and outlines all but class 0. `classes` is i32[rows, columns], and is stretched over `frame`.
  void draw_mask(const Tensor& classes, const Region& frame);
  /// Adds a line to the list in the top left corner.
  void draw_legend(int64_t class_index, const std::string& caption);

  const Tensor& picture() const { return picture_; }

 private:
  using Colour = std::array<uint8_t, kPictureChannels>;

  static Colour colour_of(int64_t class_index);
  void blend(int64_t row, int64_t column, const Colour& colour, float opacity);
  void fill(const Region& region, const Colour& colour);
  void draw_tag(double left, double top, const Colour& background, std::string text);
  double tag_height() const;

  Tensor picture_;
  PictureSize size_;
  /// The pixels in one stroke of a letter.
  int64_t scale_;
  int legend_lines_ = 0;
};

}  // namespace fusecl::cli
