#include "framework/device_info.h"

#include <algorithm>

namespace fusecl {
namespace {

constexpr cl_uint kNvidiaVendor = 0x10de;
constexpr cl_uint kQualcommVendor = 0xbf4d3c4b;
constexpr cl_uint kImaginationVendor = 0x1010;

/// The answer to a query that not every driver knows, or 0.
template <class T>
T optional_info(const cl::Device& device, cl_device_info name) {
  T value{};
  return clGetDeviceInfo(device(), name, sizeof(value), &value, nullptr) == CL_SUCCESS ? value : T{};
}

KernelClass kernel_class_of(const cl::Device& device, bool is_gpu) {
  if (!is_gpu && (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0) return KernelClass::cpu;
  // These two have local memory, but it is no faster than their texture caches.
  const cl_uint vendor = device.getInfo<CL_DEVICE_VENDOR_ID>();
  const bool is_mobile = device.getInfo<CL_DEVICE_LOCAL_MEM_TYPE>() != CL_LOCAL || vendor == kQualcommVendor ||
                         vendor == kImaginationVendor;
  return is_mobile ? KernelClass::mobile : KernelClass::desktop;
}

IntegerDot integer_dot_of(const DeviceInfo& info, bool has_khr_dot) {
#ifdef __x86_64__
  // PoCL runs on this very processor and takes inline assembly, but its LLVM may know the processor by an older name.
  if (is_pocl_cpu(info) && info.vector_width >= 8 && __builtin_cpu_supports("avx2")) {
    const bool has_vnni = __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vl");
    return has_vnni ? IntegerDot::x86_vnni : IntegerDot::x86;
  }
#endif
  if (info.compute_capability >= 70) return IntegerDot::nvidia;
  return has_khr_dot ? IntegerDot::khr : IntegerDot::portable;
}

/// Only NVIDIA's own driver takes inline PTX.
void describe_nvidia(const cl::Device& device, DeviceInfo& info) {
  if (device.getInfo<CL_DEVICE_VENDOR_ID>() != kNvidiaVendor || info.platform != "NVIDIA CUDA") return;
  info.compute_capability =
      static_cast<int>(10 * optional_info<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                       optional_info<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  if (info.compute_capability < 80) return;
  info.kernel_class = KernelClass::matrix;
  info.matrix_units = MatrixUnits::mma_sync;
  info.matrix_memory_bytes = info.local_memory_bytes;
}

}  // namespace

std::optional<std::string_view> shortcoming_of(const cl::Device& device) {
  // An older driver has no entry for the functions of 1.2, and a call to one crashes in the loader.
  const std::string version = device.getInfo<CL_DEVICE_VERSION>();
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) return "it is older than OpenCL 1.2";
  if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return "it is not available";
  if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) return "it has no compiler";
  if (device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() == CL_FALSE) return "it is big-endian";
  // The embedded profile makes the rest optional.
  constexpr cl_device_fp_config kIeee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  if ((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & kIeee) != kIeee)
    return "its floats have no infinity, or do not round to nearest";
  const bool has_long = device.getInfo<CL_DEVICE_PROFILE>() != "EMBEDDED_PROFILE" ||
                        device.getInfo<CL_DEVICE_EXTENSIONS>().find("cles_khr_int64") != std::string::npos;
  if (!has_long) return "it has no 64-bit integers";
  return std::nullopt;
}

DeviceInfo describe(const cl::Device& device) {
  const std::string extensions = " " + device.getInfo<CL_DEVICE_EXTENSIONS>() + " ";
  const auto has = [&](const std::string& extension) {
    return extensions.find(" " + extension + " ") != std::string::npos;
  };
  DeviceInfo info;
  info.name = device.getInfo<CL_DEVICE_NAME>();
  info.vendor = device.getInfo<CL_DEVICE_VENDOR>();
  info.platform = cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>();
  info.driver_version = device.getInfo<CL_DRIVER_VERSION>();
  info.is_gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
  info.kernel_class = kernel_class_of(device, info.is_gpu);
  info.compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  info.clock_mhz = static_cast<int>(device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>());
  info.vector_width = static_cast<int>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>());
#ifdef __aarch64__
  info.vector_registers = 32;
#else
  info.vector_registers = info.vector_width >= 16 ? 32 : 16;
#endif
  info.max_group_size = static_cast<int>(
      std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(), device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0)));
  info.local_memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
  info.global_memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  info.max_allocation_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  info.shares_host_memory = optional_info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE;
  info.has_half_arithmetic = has("cl_khr_fp16");
  describe_nvidia(device, info);
  info.integer_dot = integer_dot_of(info, has("cl_khr_integer_dot_product"));
  info.has_images = device.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_TRUE;
  info.has_image_from_buffer = has("cl_khr_image2d_from_buffer");
  info.max_image_width = static_cast<int64_t>(optional_info<size_t>(device, CL_DEVICE_IMAGE2D_MAX_WIDTH));
  info.max_image_height = static_cast<int64_t>(optional_info<size_t>(device, CL_DEVICE_IMAGE2D_MAX_HEIGHT));
  info.image_row_alignment = std::max<int64_t>(optional_info<cl_uint>(device, CL_DEVICE_IMAGE_PITCH_ALIGNMENT), 1);
  return info;
}

bool has_fine_grained_buffers(const cl::Device& device) {
  const auto svm = optional_info<cl_device_svm_capabilities>(device, CL_DEVICE_SVM_CAPABILITIES);
  return (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0;
}

bool is_pocl_cpu(const DeviceInfo& info) {
  return !info.is_gpu && info.platform == kPoclPlatform;
}

}  // namespace fusecl
