#include "framework/matrix_units.h"

#include <fusecl/ops.h>

#include <algorithm>

#include "framework/session_state.h"

namespace fusecl {
namespace {

constexpr int kHopper = 90;

/// The most that one work-group can have. Drivers report 48 KB.
int64_t local_memory_of_chip(int compute_capability) {
  if (compute_capability == kHopper || compute_capability / 10 == 10) return 227 << 10;
  return compute_capability == 80 || compute_capability == 87 ? 163 << 10 : 99 << 10;
}

/// Multiplies small integers, whose sums are exact, by a matrix that reverses the depth, in the configuration that
/// takes the most local memory.
bool gives_known_answer(const Device& device, const DeviceInfo& info) {
  constexpr int64_t kRows = 128;
  constexpr int64_t kDepth = 512;
  Tensor lhs({DataType::f16, {kRows, kDepth}});
  Tensor rhs = Tensor::filled({DataType::f16, {kDepth, kDepth}}, 0);
  const auto element = [](int64_t index) { return static_cast<double>(index % 2039); };
  for (int64_t index = 0; index < lhs.size(); ++index) lhs.set(index, element(index));
  for (int64_t k = 0; k < kDepth; ++k) rhs.set(k * kDepth + kDepth - 1 - k, 1);
  Graph graph;
  graph.output("product", matmul(graph.input("lhs", lhs.shape(), DataType::f16), graph.constant(rhs)));

  kernels::Target target{info, KernelClass::matrix};
  target.tuned_gemm = [&](const kernels::GemmProblem& problem) {
    return std::ranges::max(kernels::gemm_candidates(target, problem), {}, [&](const kernels::GemmConfig& config) {
      return std::pair(config.loop == kernels::GemmLoop::matrix, config.scratch_bytes(problem));
    });
  };
  try {
    const Tensor product = Session(compile_state(make_plan(*graph.ir(), target, true), device)).run({lhs}).front();
    for (int64_t index = 0; index < product.size(); ++index) {
      if (product.at(index) != element(index ^ (kDepth - 1))) return false;
    }
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace

DeviceInfo try_matrix_units(const Device& device) {
  DeviceInfo info = device.info();
  info.matrix_memory_bytes = local_memory_of_chip(info.compute_capability);
  for (const MatrixUnits units : {MatrixUnits::wgmma, MatrixUnits::mma_sync}) {
    info.matrix_units = units;
    if (units == MatrixUnits::wgmma && info.compute_capability != kHopper) continue;
    if (gives_known_answer(device, info)) return info;
  }
  return device.info();
}

}  // namespace fusecl
