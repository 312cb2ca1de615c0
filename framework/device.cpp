#include <fusecl/device.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <tuple>

#include "framework/context.h"
#include "framework/device_info.h"
#include "utils/fail.h"

namespace fusecl {
namespace {

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char character) { return std::tolower(character); });
  return result;
}

std::vector<cl::Platform> all_platforms() {
  cl_uint count = 0;
  std::vector<cl::Platform> platforms;
  if (clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0)
    on_device([&] { cl::Platform::get(&platforms); });
  return platforms;
}

std::vector<Device> usable_devices() {
  std::vector<Device> devices = Device::all();
  if (devices.empty()) {
    for (const cl::Platform& platform : all_platforms()) {
      const bool is_pocl = on_device([&] { return platform.getInfo<CL_PLATFORM_NAME>(); }) == kPoclPlatform;
      if (is_pocl) fail<DeviceError>("no OpenCL device of version 1.2 or later was found. {}", kPoclCacheAdvice);
    }
    fail<DeviceError>(
        "no OpenCL device of version 1.2 or later was found; install your GPU's OpenCL driver, or pocl-opencl-icd to "
        "use the CPU");
  }
  return devices;
}

/// GPUs before CPUs, those with memory of their own first, and then by a rough rate.
Device strongest(const std::vector<Device>& devices) {
  return std::ranges::max(devices, {}, [](const Device& device) {
    const DeviceInfo& info = device.info();
    return std::tuple(info.is_gpu, !info.shares_host_memory, int64_t{info.compute_units} * info.clock_mhz);
  });
}

}  // namespace

std::string_view to_string(KernelClass kernel_class) {
  constexpr std::array kNames{"cpu", "mobile", "desktop", "matrix"};
  return kNames.at(static_cast<size_t>(kernel_class));
}

std::vector<Device> Device::all() {
  // Some drivers set themselves up on the first call, and hide their devices from a second thread meanwhile.
  static std::mutex first_call;
  const std::scoped_lock lock(first_call);
  std::vector<Device> devices;
  for (const cl::Platform& platform : all_platforms()) {
    try {
      std::vector<cl::Device> found;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &found);
      for (const cl::Device& device : found) {
        if (!shortcoming_of(device)) devices.emplace_back(std::make_shared<Context>(device));
      }
    } catch (const cl::Error&) {
      continue;  // A driver without its hardware must not hide the other drivers.
    }
  }
  return devices;
}

Device Device::best() {
  const char* selector = std::getenv("FUSECL_DEVICE");
  return selector != nullptr && *selector != '\0' ? select(selector) : strongest(usable_devices());
}

Device Device::select(std::string_view selector) {
  const std::vector<Device> devices = usable_devices();
  const std::string wanted = lower_case(selector);
  // A longer number, such as 4090, is part of a name.
  const bool is_index =
      !wanted.empty() && wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string::npos;
  std::vector<Device> matches;
  std::string listed;
  for (size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& info = devices[index].info();
    bool matched = lower_case(info.name + " " + info.platform).find(wanted) != std::string::npos;
    if (wanted == "gpu" || wanted == "cpu") matched = info.is_gpu == (wanted == "gpu");
    if (is_index) matched = std::stoul(wanted) == index;
    if (matched) matches.push_back(devices[index]);
    listed += fmt::format("{}{}: {}", index == 0 ? "" : "; ", index, info.name);
  }
  if (matches.empty()) fail<DeviceError>("no OpenCL device matches '{}'; there are {}", selector, listed);
  return strongest(matches);
}

const DeviceInfo& Device::info() const {
  return context_->info();
}

}  // namespace fusecl
