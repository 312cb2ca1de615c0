#include "frontends/pictures.h"

#include <algorithm>

#include "utils/picture.h"

namespace fusecl {

Shape shape_for_picture(Shape shape, const Tensor& picture) {
  const PictureSize size = picture_size(picture);
  const PictureAxes axes = picture_axes(shape);
  if (shape[axes.height] == kOpenDimension) shape[axes.height] = size.height;
  if (shape[axes.width] == kOpenDimension) shape[axes.width] = size.width;
  std::ranges::replace(shape, kOpenDimension, 1);
  return shape;
}

std::optional<Normalization> normalization_to_apply(const Model& model, size_t input) {
  const TensorType type = model.inputs().at(input).type;
  return is_float(type.data_type) || !type.quantization.empty() ? model.normalization(input) : std::nullopt;
}

}  // namespace fusecl
