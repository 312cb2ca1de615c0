#include <fusecl/labels.h>

#include <algorithm>

#include "utils/fail.h"
#include "utils/file.h"
#include "utils/labels.h"
#include "utils/text.h"

namespace fusecl {
namespace {

using Names = std::vector<std::string>;

/// Bounds what a stray index can make the list allocate.
constexpr int64_t kMaxIndex = 1 << 20;

/// The names by index, if every line starts with an index and these rise from 0.
std::optional<Names> by_index(const Names& lines) {
  Names names;
  for (const std::string_view line : lines) {
    const size_t end = line.find_first_of(" \t:");
    const std::optional<int64_t> index = parse_integer(line.substr(0, end));
    if (end == std::string_view::npos || !index) return std::nullopt;
    if (*index < std::ssize(names) || *index > (names.empty() ? 0 : kMaxIndex)) return std::nullopt;
    names.resize(*index);
    names.emplace_back(trim(line.substr(end + 1)));
  }
  return names;
}

/// Whether `name` is one of those that published lists give to an extra class 0.
bool is_background(std::string_view name) {
  return name == "background" || name == "__background__" || name == "???";
}

Names parse_labels(std::string_view text, std::optional<size_t> class_count) {
  Names lines = label_lines(text);
  Names names = lines;
  std::erase(names, "");
  if (const std::optional<Names> indexed = by_index(names)) lines = names = *indexed;

  const auto first = std::ranges::find_if_not(lines, &std::string::empty);
  Names first_paragraph(first, std::find(first, lines.end(), ""));
  if (!class_count) {
    if (lines != names && first_paragraph != names) {
      fail("line {} is blank, which may or may not stand for a class; remove it or give it a name",
           first - lines.begin() + first_paragraph.size() + 1);
    }
    return names;
  }
  if (names.size() == class_count) return names;
  if (names.size() == *class_count + 1 && is_background(names.front())) return {names.begin() + 1, names.end()};
  if (lines.size() == class_count) return lines;
  if (first_paragraph.size() == class_count) return first_paragraph;
  fail("it has {} names, but the model has {} classes{}", names.size(), *class_count,
       names.size() + 1 == class_count ? "; if class 0 is the background, add a first line for it" : "");
}

}  // namespace

Names label_lines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.find('\0') != std::string_view::npos) fail("it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Names lines;
  for (const std::string_view line : split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n')) {
    lines.emplace_back(trim(line));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (lines.empty()) fail("it holds no names");
  return lines;
}

std::vector<std::string> load_labels(const std::filesystem::path& path, std::optional<size_t> class_count) {
  const MappedFile file = map_file(path);
  return with_context("cannot use the labels in " + path.string(),
                      [&] { return parse_labels(file.text(), class_count); });
}

}  // namespace fusecl
