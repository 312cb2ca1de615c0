// Recognising the requantizations that need only half the instructions.
#pragma once

#include "kernels/expression.h"

namespace fusecl::kernels {

/// The last argument of `op_requantize_positive`, if that can stand for the member `id` of `job`: it shifts right by at
/// least two bits, and all that follows is a zero point and a lower bound that no negative result passes, as with a
/// ReLU.
std::optional<int32_t> positive_zero_point(const Job& job, ir::NodeId id);

}  // namespace fusecl::kernels
