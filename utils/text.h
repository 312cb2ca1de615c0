// Showing text that comes from files.
#pragma once

#include <string>
#include <string_view>

namespace fusecl {

/// `text` as one line of valid UTF-8 that a terminal shows and does not obey: control characters, direction marks
/// and stray bytes become escapes such as \n and \x1b. Applying it twice changes nothing more.
std::string printable(std::string_view text);

}  // namespace fusecl
