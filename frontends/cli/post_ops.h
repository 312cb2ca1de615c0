// Post-ops as the command line spells them.
#pragma once

#include <fusecl/gemm.h>

#include <string_view>

namespace fusecl::cli {

/// An activation as NAME[:A[:B]], or an operation as NAME[:AXES][:second]. AXES are the letters, among b, m and n, of
/// the axes of `dst` that the other operand has; it is broadcast over the rest, and over all for "1".
operators::PostOp parse_post_op(std::string_view text, const operators::Matrix& dst);

}  // namespace fusecl::cli
