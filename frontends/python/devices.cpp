#include "frontends/python/devices.h"

#include <pthread.h>

namespace fusecl::python {
namespace {

/// A child gets the state of the driver but not its threads, and would wait for them for ever.
bool is_forked_from_user = false;

/// Defines a read-only property for one member of `DeviceInfo`.
template <class T>
void def_info(nb::class_<Device>& device, const char* name, T DeviceInfo::*member) {
  device.def_prop_ro(name, [member](const Device& self) { return self.info().*member; });
}

}  // namespace

UsingDevice::UsingDevice() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { is_forked_from_user = true; });
  if (is_forked_from_user) {
    fail<DeviceError>(
        "OpenCL does not work in a process that was forked after its parent had used it; start workers with "
        "multiprocessing.get_context('spawn')");
  }
}

Device select_device(const DeviceLike& device) {
  const UsingDevice using_device;
  if (!device) return Device::best();
  if (const auto* index = std::get_if<int>(&*device)) return Device::select(std::to_string(*index));
  if (const auto* selector = std::get_if<std::string>(&*device)) return Device::select(*selector);
  return std::get<Device>(*device);
}

void add_devices(nb::module_& module) {
  nb::class_<Device> device(module, "Device", "An OpenCL device. Sessions that share one share its built programs.");
  device
      .def(
          "__init__", [](Device* self, const DeviceLike& selector) { new (self) Device(select_device(selector)); },
          "selector"_a = nb::none(),
          "`selector` is 'gpu', 'cpu', an index into `devices()`, or part of a name. The default is FUSECL_DEVICE, "
          "else the strongest GPU, else a CPU.")
      .def_prop_ro("kernels", [](const Device& self) { return to_string(self.info().kernel_class); })
      .def("__repr__", [](const Device& self) { return fmt::format("<Device {}>", self.info().name); });
  def_info(device, "name", &DeviceInfo::name);
  def_info(device, "vendor", &DeviceInfo::vendor);
  def_info(device, "platform", &DeviceInfo::platform);
  def_info(device, "driver_version", &DeviceInfo::driver_version);
  def_info(device, "is_gpu", &DeviceInfo::is_gpu);
  def_info(device, "compute_units", &DeviceInfo::compute_units);
  def_info(device, "global_memory_bytes", &DeviceInfo::global_memory_bytes);
  def_info(device, "shares_host_memory", &DeviceInfo::shares_host_memory);

  module.def("devices", &Device::all, nb::call_guard<UsingDevice>(), "Every available device of every platform.");
}

}  // namespace fusecl::python
