// A model's inputs and outputs as messages name them.
#pragma once

#include <fusecl/model.h>

namespace fusecl {

/// As in "[?, 28, 28, 1]", with a question mark for each open dimension.
std::string describe(const Shape& shape);
/// As in "'picture' f32[?, 28, 28, 1]".
std::string describe(const Port& port);
/// Each of `ports` in that form, or "none".
std::string describe(const std::vector<Port>& ports);
/// As in "'a', 'b'", or "none".
std::string quoted_names(const std::vector<Port>& ports);

bool has_port(const std::vector<Port>& ports, std::string_view name);

}  // namespace fusecl
