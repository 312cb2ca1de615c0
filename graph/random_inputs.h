// The inputs of a run for which the user gives none.
#pragma once

#include <fusecl/graph.h>

namespace fusecl {

/// One tensor for each of `ports`, the same in every call.
inline std::vector<Tensor> random_inputs(const std::vector<Port>& ports) {
  std::vector<Tensor> inputs;
  inputs.reserve(ports.size());
  for (const Port& port : ports) inputs.push_back(random_tensor(port.type, inputs.size() + 1));
  return inputs;
}

}  // namespace fusecl
