// The text of a label file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fusecl {

/// The trimmed lines, up to the last that is not blank. Throws `InvalidError` if there is none, or for UTF-16.
std::vector<std::string> label_lines(std::string_view text);

}  // namespace fusecl
