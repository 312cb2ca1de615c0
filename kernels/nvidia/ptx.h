// Reaching the instructions of sm_90a through a driver that compiles for sm_90.
//
// A program's binary is PTX text. So those instructions are built as comments, and the binary is loaded again with the
// comments opened and the target changed.
#pragma once

#include <string>
#include <string_view>

#include "kernels/target.h"

namespace fusecl::kernels::nvidia {

/// Stands before each such instruction. A program whose source holds it is wrong until it has been through
/// `for_sm_90a`.
inline constexpr std::string_view kSm90aMarker = "//sm_90a ";

/// The first statements of an entry point, where the target has `wgmma`. They hide its body from the first build, which
/// would assemble it in vain. With `resident_groups` above 0 they also tell the compiler how many work-groups a
/// compute unit will hold, for which OpenCL C has no word. Left to guess, it saves registers by starting loads late.
std::string entry_prologue(const Target& target, int resident_groups);

/// Throws `DeviceError` unless `binary` is PTX for sm_90 with the markers still in it.
std::string for_sm_90a(std::string_view binary);

}  // namespace fusecl::kernels::nvidia
