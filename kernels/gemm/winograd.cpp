#include "kernels/gemm/winograd.h"

#include <algorithm>

#include "kernels/sweep.h"
#include "kernels/window.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

constexpr int64_t kRuns = 16;
/// What it takes to stage a vector of a patch's channels, or to finish one of its outputs.
constexpr double kMixingCycles = 24;

Shape patches_of(const Job& job) {
  const Shape& result = job.anchor().type.shape;
  return {result[0], ceil_div(result[1], 2), ceil_div(result[2], 2), result[3]};
}

double mixing_cycles(const GemmProblem& problem, int width) {
  return kMixingCycles * static_cast<double>(problem.m * ceil_div(problem.run_length + problem.n, width));
}

}  // namespace

void use_winograd_if_quicker(const Job& job, const Lowering& lowering, Product& product) {
  // A run is summed in one go, and a tile's runs lie on the stack.
  constexpr int64_t kMostChannels = 1024;
  // Each weight then serves too few products to pay for fetching 16 in place of 9.
  constexpr int64_t kFewestPatches = 12;
  const Target& target = lowering.target();
  const GemmProblem& direct = product.problem;
  const auto is_plain = [](const ir::WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (!target.has_cpu_memory() || product.window == nullptr || product.window->size() != 2 ||
      !std::ranges::all_of(*product.window, is_plain) || !is_float(job.operand_type(1).data_type) ||
      !lowering.storage(product.rhs).is_constant() || direct.batches > 1 || direct.runs != 9 ||
      direct.run_length % target.vector_width() != 0 || direct.run_length > kMostChannels) {
    return;
  }
  const Shape patches = patches_of(job);
  const GemmProblem problem{
      .m = patches[0] * patches[1] * patches[2], .n = direct.n, .runs = kRuns, .run_length = direct.run_length};
  const auto cycles = [&](const GemmProblem& of) { return cpu_cycles(of, gemm_candidates(target, of).front()); };
  if (problem.m < kFewestPatches || cycles(problem) + mixing_cycles(problem, target.vector_width()) > cycles(direct))
    return;

  product.is_winograd = true;
  product.problem = problem;
}

GemmConfig with_winograd_blocks(const Target& target, const GemmProblem& problem, GemmConfig config) {
  config.piece_words = target.vector_width();
  const auto bytes_of = [&](int64_t columns) { return kRuns * problem.run_length * columns * int64_t{sizeof(float)}; };
  // Weights that stay in the cache need no tall block to share them, and a flat one keeps its runs in the first level.
  const int64_t half_cache = target.cache_bytes() / 2;
  config.block_m = bytes_of(problem.n) <= half_cache
                       ? config.tile_m
                       : even_part(problem.m, std::min<int64_t>(half_cache * 5 / 4 / bytes_of(1), 48), config.tile_m);
  // Each block of columns stages the patches again, so there are only enough to give the cores equal work.
  const int64_t blocks_m = ceil_div(problem.m, config.block_m);
  const int64_t cores = target.device.compute_units;
  config.block_n = round_up(ceil_div(problem.n, blocks_m >= 4 * cores ? 1 : cores), config.tile_n());
  return config;
}

ir::Access add_winograd_weights(Lowering& lowering, const ir::Access& weights, const ir::View& target, int64_t size) {
  const Shape shape = target.shape();
  const Sweep sweep{shape[2], shape[3], 4, 100};
  ir::Access packed{lowering.add_storage(DataType::f32, {size}, true).storage, target};
  KernelBuilder builder = lowering.builder();
  builder.define("Weights", vector_name(DataType::f32, sweep.width));
  builder.add_reader("read_weights", weights, {{"tap", 9}, {"channel", sweep.rows}, {"output", sweep.columns}},
                     sweep.width);
  builder.add_writer("store_weights", packed, {{"run", kRuns}, {"channel", sweep.rows}, {"output", sweep.columns}},
                     sweep.width);
  builder.include("winograd_weights.cl");
  lowering.add_step(finish_sweep(std::move(builder), "pack", sweep, 0), true);
  return packed;
}

void define_winograd_patches(KernelBuilder& builder, const Job& job) {
  ir::Window window = job.anchor().as<ir::Conv>()->window;
  for (ir::WindowAxis& axis : window) axis = {.size = 4, .stride = 2, .pad_before = axis.pad_before};
  define_window(builder, window, job.operand_type(0).shape, patches_of(job));
}

void define_winograd_loop(KernelBuilder& builder, const Job& job, const GemmProblem& problem,
                          const GemmConfig& config) {
  const Shape& result = job.anchor().type.shape;
  builder.define({{"RESULT_Y", result[1]}, {"RESULT_X", result[2]}});
  builder.define("LHS_SPACE", "__private");
  // One more piece, so that a tile's rows fall into different sets of the cache.
  builder.define("ROW_PITCH", "(RUNS * RUN_LENGTH + PIECE)");

  Rows rows = rows_of(job, 2 * result[2] * result[3], reach_of_window(job, job.anchor().as<ir::Conv>()->window));
  rows.items = result[0];
  rows.item_elements /= result[0];
  const auto vectors = static_cast<double>(job.anchor().type.size()) / config.width;
  builder.describe_work(
      cpu_cycles(problem, config) + mixing_cycles(problem, config.width) + vectors * vector_operations(job) / 2,
      std::move(rows));
}

}  // namespace fusecl::kernels
