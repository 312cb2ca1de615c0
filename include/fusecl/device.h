// OpenCL devices.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace fusecl {

/// A family of hardware, and the kernels written for it.
enum class KernelClass : uint8_t {
  cpu,      ///< wide vectors, one work-item for each core
  mobile,   ///< small register tiles, no local memory
  desktop,  ///< tiles shared through local memory
  matrix,   ///< desktop, with matrix units
};

std::string_view to_string(KernelClass kernel_class);  ///< The enumerator's name.

/// The instructions that multiply 8-bit integers fastest.
enum class IntegerDot : uint8_t { portable, khr, nvidia, x86, x86_vnni };

/// The instructions that reach a device's matrix units: NVIDIA's, from sm_80 on and on sm_90a.
enum class MatrixUnits : uint8_t { none, mma_sync, wgmma };

/// The arithmetic that kernels use for floats.
enum class Precision : uint8_t {
  f32,
  tf32,  ///< products may round their operands to 10 bits of mantissa, on devices with matrix units
  f16,   ///< weights and the tensors between kernels are stored as half; sums stay f32, and so do inputs and outputs
};

/// What a device says about itself.
struct DeviceInfo {
  std::string name{};
  std::string vendor{};
  std::string platform{};
  std::string driver_version{};
  bool is_gpu = false;
  /// The kernels that it gets by default.
  KernelClass kernel_class = KernelClass::desktop;
  int compute_units = 1;
  int clock_mhz = 0;
  /// The floats in one native vector.
  int vector_width = 1;
  int vector_registers = 16;
  int max_group_size = 256;
  int64_t local_memory_bytes = 16384;
  int64_t global_memory_bytes = 0;
  int64_t max_allocation_bytes = 0;
  bool shares_host_memory = false;
  bool has_half_arithmetic = false;
  IntegerDot integer_dot = IntegerDot::portable;
  /// NVIDIA's version of the chip, such as 90 for 9.0. It is 0 for other devices.
  int compute_capability = 0;
  /// What is sure to work. The first compilation tries for more.
  MatrixUnits matrix_units = MatrixUnits::none;
  /// The local memory that a work-group of the matrix kernels may take.
  int64_t matrix_memory_bytes = 0;
  bool has_images = false;
  bool has_image_from_buffer = false;
  /// In texels, of four elements each.
  int64_t max_image_width = 0;
  int64_t max_image_height = 0;
  /// An image can be a view of a buffer whose rows are a multiple of this many texels apart.
  int64_t image_row_alignment = 1;
};

/// An OpenCL device with its context. Copies share both. It may be used from several threads.
class Device {
 public:
  /// Every available device of every platform, in the loader's order. Empty if there is none.
  static std::vector<Device> all();
  /// The device that `FUSECL_DEVICE` selects, else the strongest GPU, else a CPU. Throws `DeviceError` for none.
  static Device best();
  /// `selector` is "gpu", "cpu", an index into `all()`, or part of a device's or a platform's name in any case.
  /// Throws `DeviceError` if nothing matches.
  static Device select(std::string_view selector);

  const DeviceInfo& info() const;  ///< Valid while any copy of the device lives.

  class Context;
  explicit Device(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  /// The OpenCL state behind the handle, for fusecl's own use.
  Context& context() const { return *context_; }

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace fusecl
