// How the commands name a kernel.
#pragma once

#include <fmt/format.h>
#include <fusecl/session.h>

#include "frontends/cli/json.h"

namespace fusecl::cli {

inline std::string operators_of(const KernelSummary& kernel) {
  return fmt::format("{}", fmt::join(kernel.operators, " + "));
}

/// The layers' names within `width` bytes. Converters join whole paths with ';', and the end of one tells the most.
inline std::string layers_of(const KernelSummary& kernel, size_t width = 60) {
  std::string names = fmt::format("{}", fmt::join(kernel.layers, ", "));
  if (names.size() <= width) return names;
  size_t start = names.size() - width + 3;
  while (start < names.size() && (names[start] & 0xC0) == 0x80) ++start;  // not within a UTF-8 sequence
  return "..." + names.substr(start);
}

inline Json::Members to_json(const KernelSummary& kernel) {
  return {{"kind", kernel.kind},
          {"layers", kernel.layers},
          {"operators", kernel.operators},
          {"result", to_string(kernel.result)},
          {"stop_reason", kernel.stop_reason},
          {"producers", kernel.producers},
          {"launch", kernel.launch},
          {"flops", kernel.flops},
          {"bytes", kernel.bytes}};
}

}  // namespace fusecl::cli
