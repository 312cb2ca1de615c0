// What the matrix units of an NVIDIA GPU can do through its OpenCL driver.
#pragma once

#include <fusecl/device.h>

namespace fusecl {

/// The device's `info`, with `wgmma` and all of the chip's local memory as far as a product with a known answer shows
/// that they work. No driver promises either.
DeviceInfo try_matrix_units(const Device& device);

}  // namespace fusecl
