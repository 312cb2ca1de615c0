#include "kernels/nvidia/ptx.h"

#include <fmt/core.h>

#include "utils/fail.h"

namespace fusecl::kernels::nvidia {
namespace {

constexpr std::string_view kResidentGroups = ".minnctapersm ";

}  // namespace

std::string ask_for_resident_groups(int groups) {
  return fmt::format(R"(__asm__ volatile("{}{}{};");)", kSm90aMarker, kResidentGroups, groups);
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
    if (!binary.substr(position).starts_with(kResidentGroups)) continue;
    // This directive belongs in front of the entry point's body.
    const size_t end = binary.find(';', position);
    ptx.insert(ptx.find('{', ptx.rfind(".entry")), fmt::format("{}\n", binary.substr(position, end - position)));
    position = end + 1;
  }
  return ptx.append(binary.substr(position));
}

}  // namespace fusecl::kernels::nvidia
