// Files that name a model's classes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace fusecl {

/// Reads UTF-8 text with one name on each line, or an index from 0 and a name, as in "0 cat" or "0:cat".
///
/// With `class_count` the result has that many names. The count decides whether blank lines are spacing, unnamed
/// classes or the end of the list, and whether a leading "background" is a class. Throws `InvalidError` if no reading
/// fits it, or if, without it, a blank line stands between two names.
std::vector<std::string> load_labels(const std::filesystem::path& path, std::optional<size_t> class_count = {});

}  // namespace fusecl
