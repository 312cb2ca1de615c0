// The device and the options that kernels are written for.
#pragma once

#include <fusecl/device.h>

#include <functional>
#include <optional>

#include "kernels/gemm/config.h"

namespace fusecl::kernels {

struct Target {
  DeviceInfo device{};
  KernelClass kernel_class = KernelClass::desktop;
  Precision precision = Precision::f32;
  /// Replaces the cost model's choice wherever it gives a configuration.
  std::function<std::optional<GemmConfig>(const GemmProblem&)> tuned_gemm{};
  /// Products of f16 operands multiply and add in half arithmetic.
  bool sums_in_half = false;
  /// What it costs a CPU to start a launch on two cores. A driver's threads sleep between launches.
  double wake_cycles = 50e3;
  /// The layers that `Precision::f16` leaves alone, by name.
  std::vector<std::string> keep_f32{};

  bool is_cpu() const { return kernel_class == KernelClass::cpu; }
  /// A GPU can be given the cpu kernels, but has neither a CPU's deep stack nor its room for tables of constants.
  bool has_cpu_memory() const { return is_cpu() && !device.is_gpu; }
  /// The lanes of the widest vector worth using.
  int vector_width() const;
  /// The work-items of a group, where nothing speaks for another number.
  int group_size() const;
  /// The most work-items worth having in a group that halves its partial results through local memory, of which each
  /// takes `scratch_bytes`. It is a power of two.
  int largest_group(size_t scratch_bytes) const;
  /// What a CPU's core has of caches to itself.
  int64_t cache_bytes() const;
  /// How many tiles a CPU kernel of about `vector_operations` should have.
  int64_t cpu_tiles(double vector_operations) const;
};

}  // namespace fusecl::kernels
