#include "utils/text.h"

#include <fmt/format.h>

namespace fusecl {

std::string printable(std::string_view text) {
  // fmt's debug form escapes all that is not printable. It also adds quotes and escapes \ and ", which is undone here.
  const std::string quoted = fmt::format("{:?}", text);
  std::string result;
  for (size_t index = 1; index + 1 < quoted.size(); ++index) {
    if (quoted[index] == '\\' && (quoted[index + 1] == '\\' || quoted[index + 1] == '"')) ++index;
    result += quoted[index];
  }
  return result;
}

}  // namespace fusecl
