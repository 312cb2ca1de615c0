// The one message that a model with unsupported nodes gets, whatever its format.
#pragma once

#include <string>
#include <vector>

#include "utils/fail.h"

namespace fusecl {

/// Throws an `UnsupportedError` that lists `refusals`, unless there are none.
inline void report_refusals(const std::vector<std::string>& refusals) {
  if (refusals.empty()) return;
  std::string listed;
  for (const std::string& refusal : refusals) listed += "\n  " + refusal;
  fail<UnsupportedError>("the model has {} unsupported node{}:{}", refusals.size(), refusals.size() > 1 ? "s" : "",
                         listed);
}

}  // namespace fusecl
