// The TFLite front end.
#pragma once

#include <fusecl/model.h>

#include "utils/file.h"

namespace fusecl::tflite {

/// Whether the file carries the TFLite identifier.
bool is_tflite(const MappedFile& file);

/// Throws `InvalidError` if the file is cut off or damaged.
std::shared_ptr<const Model::Format> open(MappedFile file);

/// The name of every operator that has a translator.
std::vector<std::string_view> operator_names();

}  // namespace fusecl::tflite
