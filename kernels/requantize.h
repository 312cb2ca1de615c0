// Recognising the requantizations that need fewer instructions.
#pragma once

#include "kernels/expression.h"

namespace fusecl::kernels {

/// A function of fixed_point.cl, and its last argument.
struct ShortRequantize {
  std::string_view function;
  int32_t zero_point = 0;
};

/// What can stand for the member `id` of `job`, if that shifts to the right. It is shortest where all that follows is a
/// zero point and a lower bound that no negative result passes, as with a ReLU.
std::optional<ShortRequantize> short_requantize(const Job& job, ir::NodeId id);

/// Whether the operand of `cast` has just been clamped into the range of its 8-bit type, as a requantized one has.
bool is_clamped_for(const ir::Graph& graph, const ir::Node& cast);

}  // namespace fusecl::kernels
