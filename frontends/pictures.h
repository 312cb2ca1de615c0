// What a model's input asks of a picture, for the command line and for Python.
#pragma once

#include <fusecl/model.h>

namespace fusecl {

/// `shape` with the size of `picture` for an open height or width, and 1 for any other open dimension.
Shape shape_for_picture(Shape shape, const Tensor& picture);

/// The file's normalisation, unless the input is of plain integers: a model that takes pixels normalises them itself.
std::optional<Normalization> normalization_to_apply(const Model& model, size_t input);

}  // namespace fusecl
