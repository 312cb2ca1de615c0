#include "kernels/nvidia/ptx.h"

#include <fmt/core.h>

#include "utils/fail.h"

namespace fusecl::kernels::nvidia {
namespace {

constexpr std::string_view kResidentGroups = ".minnctapersm ";
/// Ends a kernel in the first build alone.
constexpr std::string_view kEarlyExit = "exit; //first build";

}  // namespace

std::string entry_prologue(const Target& target, int resident_groups) {
  if (target.kernel_class != KernelClass::matrix || target.device.matrix_units != MatrixUnits::wgmma) return "";
  const std::string directive = resident_groups > 0 ? fmt::format("{}{};", kResidentGroups, resident_groups) : "";
  return fmt::format(R"( __asm__ volatile("{}{}{}" ::: "memory");)", kEarlyExit, kSm90aMarker, directive);
}

std::string for_sm_90a(std::string_view binary) {
  constexpr std::string_view kTarget = ".target sm_90";
  const size_t target = binary.find(kTarget);
  if (target == std::string_view::npos || binary.find(kSm90aMarker) == std::string_view::npos)
    fail<DeviceError>("the driver's binary is not the PTX for sm_90 that wgmma needs");
  size_t position = target + kTarget.size();
  std::string ptx(binary.substr(0, position));
  if (!binary.substr(position).starts_with('a')) ptx += 'a';
  for (size_t marker = 0; (marker = binary.find(kSm90aMarker, position)) != std::string_view::npos;) {
    ptx += binary.substr(position, marker - position);
    position = marker + kSm90aMarker.size();
    if (ptx.ends_with(kEarlyExit)) ptx.resize(ptx.size() - kEarlyExit.size());
    if (!binary.substr(position).starts_with(kResidentGroups)) continue;
    // This directive belongs in front of the entry point's body.
    const size_t end = binary.find(';', position);
    ptx.insert(ptx.find('{', ptx.rfind(".entry")), fmt::format("{}\n", binary.substr(position, end - position)));
    position = end + 1;
  }
  return ptx.append(binary.substr(position));
}

}  // namespace fusecl::kernels::nvidia
