#include "kernels/gemm/config.h"

#include <algorithm>
#include <array>

#include "kernels/gemm/offers.h"
#include "kernels/nvidia/matrix_config.h"
#include "utils/math.h"

namespace fusecl::kernels {

double GemmProblem::flops() const {
  return 2 * static_cast<double>(batches * m) * static_cast<double>(n) * static_cast<double>(runs * run_length);
}

std::string_view to_string(GemmLoop loop) {
  constexpr std::array kNames{"gemm_register", "gemm_local", "gemm_skinny", "gemm_matrix"};
  return kNames.at(static_cast<size_t>(loop));
}

int64_t GemmConfig::blocks(const GemmProblem& problem) const {
  return problem.batches * parts * ceil_div(problem.m, block_m) * ceil_div(problem.n, block_n);
}

int64_t GemmConfig::pieces(const GemmProblem& problem) const {
  return problem.runs * ceil_div(problem.run_length, int64_t{piece_words} * problem.elements_in_word());
}

size_t GemmConfig::scratch_bytes(const GemmProblem& problem) const {
  constexpr size_t kVectorBytes = 16;
  if (loop == GemmLoop::matrix) return nvidia::ring_bytes(problem, *this);
  if (loop == GemmLoop::local) return 2 * chunk_pieces * 4 * (block_m / 4 + 1 + block_n / 4) * kVectorBytes;
  if (loop == GemmLoop::registers || group_size == block_n / tile_n()) return 0;
  return sizeof(float) * width * tile_m * (vectors + static_cast<int>(problem.needs_row_sums)) * group_size;
}

Offers gemm_offers(const Target& target, const GemmProblem& problem) {
  Offers offers;
  (target.is_cpu() ? offer_cpu_configs : offer_gpu_configs)(target, problem, offers);
  return offers;
}

std::vector<GemmConfig> gemm_candidates(const Target& target, const GemmProblem& problem) {
  std::vector<GemmConfig> configs;
  for (const auto& [cost, config] : gemm_offers(target, problem)) configs.push_back(config);
  return configs;
}

GemmConfig choose_gemm_config(const Target& target, const GemmProblem& problem) {
  const std::optional<GemmConfig> tuned = target.tuned_gemm ? target.tuned_gemm(problem) : std::nullopt;
  return tuned ? *tuned : gemm_candidates(target, problem).front();
}

}  // namespace fusecl::kernels
