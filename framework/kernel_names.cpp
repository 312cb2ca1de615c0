#include "framework/kernel_names.h"

#include <fmt/format.h>

namespace fusecl {

std::string operators_of(const KernelSummary& kernel) {
  return fmt::format("{}", fmt::join(kernel.operators, " + "));
}

std::string layers_of(const KernelSummary& kernel, size_t width) {
  std::string names = fmt::format("{}", fmt::join(kernel.layers, ", "));
  if (names.size() <= width) return names;
  size_t start = names.size() - width + 3;
  while (start < names.size() && (names[start] & 0xC0) == 0x80) ++start;  // not within a UTF-8 sequence
  return "..." + names.substr(start);
}

}  // namespace fusecl
