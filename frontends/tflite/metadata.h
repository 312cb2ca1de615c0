// What a model says about its own use: how to prepare pictures, and the names of its classes.
#pragma once

#include <fusecl/model.h>

#include "frontends/tflite/file.h"

namespace fusecl::tflite {

/// Both throw `InvalidError` if the metadata is damaged.
std::optional<Normalization> read_normalization(const File& file, size_t input);
/// The first label file that an output names.
std::vector<std::string> read_labels(const File& file);

}  // namespace fusecl::tflite
