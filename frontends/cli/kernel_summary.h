// A kernel as the commands write it in JSON.
#pragma once

#include <fusecl/session.h>

#include "frontends/cli/json.h"

namespace fusecl::cli {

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
