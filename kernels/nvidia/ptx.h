// Reaching the instructions of sm_90a through a driver that compiles for sm_90.
//
// A program's binary is PTX text. So those instructions are built as comments, and the binary is loaded again with the
// comments opened and the target changed.
#pragma once

#include <string>
#include <string_view>

namespace fusecl::kernels::nvidia {

/// Stands before each such instruction. A program whose source holds it is wrong until it has been through
/// `for_sm_90a`.
inline constexpr std::string_view kSm90aMarker = "//sm_90a ";

/// A statement for an entry point, which has the compiler spend only so many registers that `groups` of its work-groups
/// fit a compute unit. OpenCL C has no word for that, so this too takes effect in `for_sm_90a`.
std::string ask_for_resident_groups(int groups);

/// Throws `DeviceError` unless `binary` is PTX for sm_90 with the markers still in it.
std::string for_sm_90a(std::string_view binary);

}  // namespace fusecl::kernels::nvidia
