// The ONNX front end.
#pragma once

#include <fusecl/model.h>

#include <string_view>

namespace fusecl::onnx {

/// Throws `InvalidError` if the file is cut off or damaged.
std::shared_ptr<const Model::Format> open(const std::filesystem::path& path);

/// The operators that have a translation, in alphabetical order.
std::vector<std::string_view> operator_names();

}  // namespace fusecl::onnx
