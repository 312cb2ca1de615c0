// fusecl devices
#include <fmt/core.h>
#include <fusecl/device.h>
#include <fusecl/error.h>

#include "frontends/cli/command.h"
#include "utils/text.h"

namespace fusecl::cli {
namespace {

Json::Members to_json(const DeviceInfo& info) {
  return {{"name", info.name},
          {"vendor", info.vendor},
          {"platform", info.platform},
          {"driver_version", info.driver_version},
          {"type", info.is_gpu ? "gpu" : "cpu"},
          {"kernels", to_string(info.kernel_class)},
          {"compute_units", info.compute_units},
          {"clock_mhz", info.clock_mhz},
          {"global_memory_bytes", info.global_memory_bytes},
          {"max_allocation_bytes", info.max_allocation_bytes},
          {"shares_host_memory", info.shares_host_memory},
          {"has_half_arithmetic", info.has_half_arithmetic},
          {"has_images", info.has_images},
          {"has_image_from_buffer", info.has_image_from_buffer},
          {"has_integer_dot_product", info.integer_dot != IntegerDot::portable}};
}

class Devices : public Command {
 public:
  void declare(Flags& /*flags*/) override {}

  Report execute() override {
    const std::vector<Device> devices = Device::all();
    Report report;
    std::optional<DeviceInfo> chosen;
    try {
      chosen = Device::best().info();
    } catch (const DeviceError& error) {
      // The list is what a user with a wrong FUSECL_DEVICE needs.
      if (devices.empty()) throw;
      report.notes.emplace_back(error.what());
    }

    Table rows{{"index", "name", "type", "kernels", "units", "memory", "platform", ""}};
    std::vector<Json> list;
    for (const Device& device : devices) {
      const DeviceInfo& info = device.info();
      const bool is_default = chosen && chosen->name == info.name && chosen->platform == info.platform;
      if (is_default) chosen.reset();
      rows.push_back({std::to_string(list.size()), info.name, info.is_gpu ? "gpu" : "cpu",
                      std::string(to_string(info.kernel_class)), std::to_string(info.compute_units),
                      fmt::format("{} MiB", info.global_memory_bytes >> 20), info.platform + " " + info.driver_version,
                      is_default ? "(default)" : ""});
      Json::Members members = to_json(info);
      members.insert(members.begin(), {{"index", list.size()}, {"default", is_default}});
      list.push_back(Json::object(members));
    }
    report.text = format_table(rows, "><<<>><<");
    report.json = {{"devices", list}};
    return report;
  }
};

const Registration kDevices("devices", "List the OpenCL devices", std::make_unique<Devices>());

}  // namespace
}  // namespace fusecl::cli
