// The device and the options that a function compiles for, as keyword arguments.
#pragma once

#include <fusecl/session.h>

#include "frontends/python/binding.h"

namespace fusecl::python {

/// While one lives, this thread may use OpenCL and not Python, and other threads run. Throws `DeviceError` in a
/// process that was forked after its parent had used OpenCL.
class UsingDevice {
 public:
  UsingDevice();

 private:
  nb::gil_scoped_release released_;
};

using DeviceLike = std::optional<std::variant<Device, int, std::string>>;

/// `Device::best()` for none.
Device select_device(const DeviceLike& device);

struct Target {
  Device device;
  CompileOptions options;
};

/// Defines a function that takes its own arguments, which `extra` names, and then the keywords of a `Target`.
template <class Result, class... Own, class... Extra>
void def_with_target(nb::module_& module, const char* name, Result (*function)(const Target&, Own...),
                     const Extra&... extra) {
  module.def(
      name,
      [function](Own... own, const DeviceLike& device, const Choice<Precision, "'f32', 'tf32', 'f16'">& precision,
                 const std::vector<std::string>& keep_f32, bool fusion,
                 const Choice<KernelClass, "'cpu', 'mobile', 'desktop', 'matrix'">& kernels,
                 const std::optional<std::filesystem::path>& tuning) {
        CompileOptions options{.precision = *precision, .fusion = fusion, .tuning = tuning.value_or("")};
        if (!kernels.is_none()) options.kernels = *kernels;
        options.keep_f32 = keep_f32;
        return function({select_device(device), std::move(options)}, own...);
      },
      extra..., "device"_a = nb::none(), "precision"_a = "f32", "keep_f32"_a = nb::tuple(), "fusion"_a = true,
      "kernels"_a = nb::none(), "tuning"_a = nb::none());
}

}  // namespace fusecl::python
