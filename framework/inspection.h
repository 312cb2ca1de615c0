// A plan as users see it.
#pragma once

#include "framework/plan.h"

namespace fusecl {

/// `written` is the graph that `plan` was made from.
Inspection describe(const Plan& plan, const ir::Graph& written);

}  // namespace fusecl
