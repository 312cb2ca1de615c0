#include "kernels/patches/choice.h"

#include <algorithm>
#include <cmath>

#include "kernels/gemm/product.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

// The cost model counts cycles of one compute unit, as those of the GEMM loops do.
constexpr double kLanes = 128;

double visit_instructions(const Job& job, const Strips& strips) {
  const ir::Window& window = window_of(job);
  const auto taps = static_cast<double>(taps_of(window));
  const auto outputs = static_cast<double>(strips.length * strips.lines);
  const auto cells = static_cast<double>(cells_for(strips.lines, window[0]) * cells_for(strips.length, window[1]));
  return 40 + taps + 3 * std::min(cells, outputs * taps) + outputs * (3 + 4 * (taps + epilogue_instructions(job) + 1));
}

/// What the window takes as a kernel of its own.
double cycles_apart(const Target& target, const Job& job, size_t element_bytes) {
  constexpr double kStepCycles = 2900;
  constexpr double kBytesInCycle = 14;
  const auto outputs = static_cast<double>(job.anchor().type.size());
  const double moving =
      (static_cast<double>(job.operand_type(0).size()) + outputs) * static_cast<double>(element_bytes);
  const double computing = outputs / 28 * visit_instructions(job, {.length = 7}) / kLanes;
  return kStepCycles + std::max(moving / kBytesInCycle, 1.5 * computing) / target.device.compute_units;
}

/// The patches that cover the result of `job` with the fewest blocks of `rows` cells, if any fits one.
std::optional<Patches> cover(const Job& job, int64_t rows) {
  const Shape& result = job.anchor().type.shape;
  const ir::Window& window = window_of(job);
  std::optional<Patches> best;
  for (int64_t width = 1; width <= result[2]; ++width) {
    const int64_t lines = rows / cells_for(width, window[1]);
    if (lines < window[0].span()) break;
    const int64_t down = ceil_div(result[1], (lines - window[0].span()) / window[0].stride + 1);
    const int64_t count = result[0] * down * ceil_div(result[2], width);
    if (!best || count < best->count) best = {.height = ceil_div(result[1], down), .width = width, .count = count};
  }
  return best;
}

/// What one work-item takes to do its part of the window of `job`.
double instructions_in_patch(const Job& job, const Patches& patches, const Strips& strips) {
  const int64_t visits = patches.visits(strips) * patches.product.block_n / strips.width;
  return static_cast<double>(ceil_div(visits, patches.product.group_size)) * visit_instructions(job, strips);
}

void choose_strips(const Job& job, Patches& patches) {
  patches.strips = {};
  for (const int64_t lines : {1, 2}) {
    for (int64_t length = 1; length <= std::min<int64_t>(patches.width, 8); ++length) {
      const Strips strips{.length = length, .lines = lines};
      if (instructions_in_patch(job, patches, strips) < instructions_in_patch(job, patches, patches.strips))
        patches.strips = strips;
    }
  }
}

double cycles_behind_local_loop(const Target& target, const GemmProblem& problem, const Patches& patches,
                                const Job& job) {
  const auto turns = static_cast<double>(ceil_div(patches.product.blocks(problem), target.device.compute_units));
  return patches.sequel(job).instructions * (1 + 1.5 * turns * patches.product.group_size / kLanes);
}

/// The ways to do both jobs in one kernel, by their cost. `whole` is the problem of the product.
std::multimap<double, Patches> offer_patches(const Target& target, const GemmProblem& whole, const Job& window) {
  const int64_t memory = target.kernel_class == KernelClass::matrix ? target.device.matrix_memory_bytes - 1024
                                                                    : target.device.local_memory_bytes;
  std::multimap<double, Patches> offers;
  for (const int64_t rows : {32, 64, 128, 256}) {
    std::optional<Patches> patches = cover(window, rows);
    if (!patches) continue;
    GemmProblem problem = whole;
    problem.batches = patches->count;
    problem.m = rows;
    problem.stores_locally = true;
    for (const auto& [product_cycles, config] : gemm_offers(target, problem)) {
      const bool has_blocks = config.loop == GemmLoop::matrix || config.loop == GemmLoop::local;
      if (!has_blocks || config.block_m != rows || config.parts > 1) continue;
      patches->product = config;
      patches->product.vectors = static_cast<int>(config.tile_n() / 4);
      patches->product.width = 4;
      if (std::cmp_greater(patches->scratch_bytes(problem), memory)) continue;
      choose_strips(window, *patches);
      offers.emplace(config.loop == GemmLoop::matrix
                         ? nvidia::estimate(target, problem, config, patches->sequel(window)).cycles
                         : product_cycles + cycles_behind_local_loop(target, problem, *patches, window),
                     *patches);
    }
  }
  return offers;
}

std::optional<Patches> cheapest(const Lowering& lowering, const Job& product, const Job& window) {
  const Target& target = lowering.target();
  const GemmProblem whole = describe_product(product, lowering).problem;
  if (whole.batches > 1 || whole.n != window.anchor().type.shape.back()) return std::nullopt;
  const double apart = gemm_offers(target, whole).begin()->first +
                       cycles_apart(target, window, size_of(lowering.storage(product.task.write).data_type));
  const std::multimap<double, Patches> offers = offer_patches(target, whole, window);
  if (offers.empty() || offers.begin()->first >= apart) return std::nullopt;
  return offers.begin()->second;
}

/// Whether `product` writes just what `window` takes as its picture.
bool feeds(const Job& product, const Job& window) {
  const TensorType& picture = window.operand_type(0);
  const ir::Group& group = product.task.group;
  return group.anchor != ir::kNoNode && !group.attention && product.anchor().is<ir::Conv, ir::MatMul>() &&
         !is_channelwise(product) && product.task.write.view.is_dense() && window.operand(0).view.is_dense() &&
         product.result_type().size() == picture.size();
}

bool suits_patches(const Job& job) {
  if (!is_channelwise(job) || window_of(job).size() != 2 || taps_of(window_of(job)) > 25) return false;
  const int64_t channels = job.anchor().type.shape.back();
  return channels % 4 == 0 && channels == job.operand_type(0).shape.back();
}

}  // namespace

int64_t Patches::visits(const Strips& by) const {
  return ceil_div(height, by.lines) * ceil_div(width, by.length);
}

size_t Patches::scratch_bytes(const GemmProblem& problem) const {
  return std::max(product.scratch_bytes(problem), cell_bytes());
}

nvidia::Sequel Patches::sequel(const Job& window) const {
  return {instructions_in_patch(window, *this, strips), 4 * strips.length * strips.lines + 52, cell_bytes()};
}

std::map<size_t, Patches> choose_patches(const ir::Graph& graph, const ir::Layout& layout, const Lowering& lowering) {
  std::map<size_t, Patches> chosen;
  const KernelClass kernel_class = lowering.target().kernel_class;
  if (kernel_class != KernelClass::desktop && kernel_class != KernelClass::matrix) return chosen;

  std::vector<size_t> writers(layout.storages.size());
  std::vector<int> uses(layout.storages.size());
  for (size_t index = 0; index < layout.tasks.size(); ++index) {
    const ir::Task& task = layout.tasks[index];
    writers[task.write.storage] = index;
    ++uses[task.write.storage];
    for (const Read& read : Job{graph, task}.reads()) ++uses[read.access.storage];
  }
  for (size_t index = 0; index < layout.tasks.size(); ++index) {
    const Job window{graph, layout.tasks[index]};
    if (!suits_patches(window)) continue;
    const ir::StorageId picture = window.operand(0).storage;
    const Job product{graph, layout.tasks[writers[picture]]};
    if (layout.storages[picture].kind != ir::Storage::Kind::temporary || uses[picture] != 2 || !feeds(product, window))
      continue;
    if (product.task.reads.size() + window.task.reads.size() > ir::kMaxSideInputs) continue;
    if (std::optional<Patches> patches = cheapest(lowering, product, window)) {
      patches->product_task = writers[picture];
      chosen.emplace(index, *patches);
    }
  }
  return chosen;
}

}  // namespace fusecl::kernels
