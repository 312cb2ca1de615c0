#include "kernels/target.h"

#include <algorithm>
#include <bit>

namespace fusecl::kernels {

int Target::vector_width() const {
  return is_cpu() ? std::clamp(device.vector_width, 4, 16) : 4;
}

int Target::group_size() const {
  if (is_cpu()) return 1;
  return std::min(device.max_group_size, kernel_class == KernelClass::mobile ? 64 : 128);
}

int Target::largest_group(size_t scratch_bytes) const {
  if (is_cpu()) return 1;
  // The embedded profile promises only 1 KB.
  const size_t with_scratch = device.local_memory_bytes / scratch_bytes;
  return static_cast<int>(std::bit_floor(std::clamp<size_t>(with_scratch, 1, std::min(device.max_group_size, 256))));
}

int64_t Target::cache_bytes() const {
  // OpenCL tells only the size of the last, shared cache. PoCL gives that of the one before as its local memory.
  return std::clamp<int64_t>(device.local_memory_bytes, 512 << 10, 2 << 20);
}

int64_t Target::cpu_tiles(double vector_operations) const {
  // A few microseconds of work at least, and enough tiles for a core that starts late to take fewer.
  constexpr double kOperationsInTile = 16384;
  return static_cast<int64_t>(std::clamp(vector_operations / kOperationsInTile, 1.0, 16.0 * device.compute_units));
}

}  // namespace fusecl::kernels
