// Taking text apart, and showing text that comes from files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusecl {

/// `text` as one line of valid UTF-8 that a terminal shows and does not obey: control characters, direction marks
/// and stray bytes become escapes such as \n and \x1b. Applying it twice changes nothing more.
std::string printable(std::string_view text);
/// `printable` for each line of `text`.
std::string printable_lines(std::string_view text);

/// `text` without the white space at its ends.
std::string_view trim(std::string_view text);

/// The parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The decimal integer that the whole of `text` spells, if it does.
std::optional<int64_t> parse_integer(std::string_view text);
/// Likewise any decimal number, "inf" or "nan".
std::optional<double> parse_real(std::string_view text);

/// Rows of cells.
using Table = std::vector<std::vector<std::string>>;

/// The cells, made printable, as aligned lines. `alignment` has a '<' or a '>' for each column.
std::string format_table(const Table& rows, std::string_view alignment);

}  // namespace fusecl
