#include "framework/context.h"

#include <algorithm>
#include <array>

#include "framework/device_info.h"
#include "framework/pocl/pinning.h"
#include "kernels/nvidia/ptx.h"
#include "utils/fail.h"

namespace fusecl {
namespace {

constexpr size_t kProgramsKept = 16;

/// The built `program` once more, not yet built, with the instructions that were hidden from the driver.
cl::Program with_sm_90a(const cl::Program& program, const cl::Context& context, const cl::Device& device) {
  // There is one binary for each device of the context, and only this one's is not empty.
  const std::vector<unsigned char> binary =
      std::ranges::max(program.getInfo<CL_PROGRAM_BINARIES>(), {}, &std::vector<unsigned char>::size);
  const std::string ptx = kernels::nvidia::for_sm_90a(std::string(binary.begin(), binary.end()));
  return {context, {device}, cl::Program::Binaries{{ptx.begin(), ptx.end()}}};
}

std::string build_options(const cl::Device& device, const DeviceInfo& info) {
  // Some drivers print warnings, such as those about vector calling conventions, to the user's terminal.
  std::string options = "-w";
  // By default a GPU's 300 / 300 may fall just short of 1, which a floor or a cast turns into 0.
  if ((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  // The integer dot product is declared only from OpenCL C 3.0 on, and the default is 1.2.
  if (info.integer_dot == IntegerDot::khr && device.getInfo<CL_DEVICE_VERSION>().starts_with("OpenCL 3")) {
    options += " -cl-std=CL3.0";
  }
  return options;
}

}  // namespace

void fail_on_device(const cl::Error& error) {
  const cl_int code = error.err();
  const bool is_memory =
      code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY;
  fail<DeviceError>("the device failed: {} gave OpenCL error {}{}", error.what(), code,
                    is_memory ? " (out of memory or resources)" : "");
}

Device::Context::Context(cl::Device device, cl::Context context)
    : device_(std::move(device)), info_(describe(device_)), context_(std::move(context)) {
  // A context has fine-grained buffers only if all its devices do.
  const std::vector<cl::Device> members =
      context_() == nullptr ? std::vector{device_} : context_.getInfo<CL_CONTEXT_DEVICES>();
  has_coherent_memory_ = info_.shares_host_memory && std::ranges::all_of(members, has_fine_grained_buffers);
  if (context_() != nullptr && is_pocl_cpu(info_)) pocl::pin_driver_threads(context_, device_);
}

const DeviceInfo& Device::Context::tried_info(const std::function<DeviceInfo()>& trial) {
  const std::scoped_lock lock(trial_mutex_);
  if (!tried_info_) tried_info_ = trial();
  return *tried_info_;
}

const cl::Context& Device::Context::context() {
  const std::scoped_lock lock(mutex_);
  if (context_() == nullptr) {
    // Without a platform, the driver may choose any.
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device_.getInfo<CL_DEVICE_PLATFORM>()), 0};
    context_ = cl::Context(device_, properties.data());
    if (is_pocl_cpu(info_)) pocl::pin_driver_threads(context_, device_);
  }
  return context_;
}

BuiltProgram Device::Context::build(const std::string& source) {
  {
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find(programs_, source, &decltype(programs_)::value_type::first);
    if (known != programs_.end()) {
      programs_.splice(programs_.begin(), programs_, known);
      return known->second;
    }
  }
  const std::string options = build_options(device_, info_);
  BuiltProgram built;
  auto& [program, cache_entry] = built;
  if (info_.platform == kPoclPlatform)
    cache_entry = std::make_shared<pocl::CacheEntry>(info_.name + info_.driver_version + options + source);
  program = cl::Program(context(), cache_entry ? source + cache_entry->mark() : source);
  try {
    program.build(device_, options.c_str());
    if (source.find(kernels::nvidia::kSm90aMarker) != std::string::npos) {
      program = with_sm_90a(program, context(), device_);
      program.build(device_, options.c_str());
    }
  } catch (const cl::BuildError& error) {
    constexpr size_t kLogLimit = 4000;
    std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_).substr(0, kLogLimit);
    if (info_.platform == kPoclPlatform && log.find("error") == std::string::npos) log += kPoclCacheAdvice;
    fail<DeviceError>("{} could not build the kernels (OpenCL error {}):\n{}", info_.name, error.err(), log);
  }
  if (cache_entry) cache_entry->locate();
  const std::scoped_lock lock(mutex_);
  programs_.emplace_front(source, built);
  if (programs_.size() > kProgramsKept) programs_.pop_back();
  return built;
}

}  // namespace fusecl
