#include "kernels/nvidia/ptx.h"

#include "utils/fail.h"

namespace fusecl::kernels::nvidia {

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
  }
  return ptx.append(binary.substr(position));
}

}  // namespace fusecl::kernels::nvidia
