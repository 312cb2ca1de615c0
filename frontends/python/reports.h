// Validating, for graphs and for models alike.
#pragma once

#include <fusecl/validate.h>

#include "frontends/python/arrays.h"
#include "frontends/python/devices.h"

namespace fusecl::python {

/// A copy of `graph`, to which no other thread can add nodes while it is being compiled.
Graph snapshot(const Graph& graph);

/// `expected` may be None.
ValidationReport validate_with(const Target& target, const Graph& graph, const std::vector<Tensor>& inputs,
                               const Arrays& expected, std::optional<double> tolerance);

}  // namespace fusecl::python
