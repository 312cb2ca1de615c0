#include "framework/bands.h"

#include <algorithm>

namespace fusecl {

using kernels::Range;

Flow::Flow(const ir::Layout& layout, const std::vector<kernels::Step>& steps)
    : layout_(layout), steps_(steps), last_use_(layout.storages.size()) {
  for (size_t index = 0; index < steps.size(); ++index) {
    for (const kernels::Operand& operand : steps[index].kernel.operands) last_use_[operand.storage] = index;
    const ir::View& view = layout.tasks[steps[index].task].write.view;
    fills_result_.push_back(view.is_dense() && element_count(view.shape()) == storage(result(index)).size);
  }
}

bool Flow::is_private(size_t index, size_t end) const {
  return fills_result(index) && storage(result(index)).kind == ir::Storage::Kind::temporary &&
         last_use_[result(index)] < end;
}

Range BandWalk::share_of(const kernels::Rows& rows) const {
  // Windows work on whole lines, so a cut within one costs a line more. That pays only where lines are few.
  constexpr int64_t kManyLines = 16;
  const bool has_many_lines = rows.count() % rows.line == 0 && rows.count() / rows.line >= std::max(kManyLines, count_);
  const int64_t unit = has_many_lines ? rows.line : 1;
  const auto start = [&](int64_t band) { return rows.count() / unit * band / count_ * unit; };
  return {start(band_), start(band_ + 1)};
}

std::optional<Range> BandWalk::step_back() {
  const size_t index = --next_;
  const kernels::Kernel& kernel = flow_.step(index).kernel;
  const kernels::Rows& rows = kernel.rows;
  if (flow_.step(index).is_auxiliary || rows.count() == 0) return std::nullopt;

  Range band = share_of(rows);
  if (const auto needed = needs_.extract(flow_.result(index))) {
    if (!flow_.fills_result(index)) return std::nullopt;
    const Range around = rows.band_around(needed.mapped());
    // Each element of a result that outlives the launch has one writer, so there is no halo.
    if (flow_.is_private(index, end_)) band = around;
    if (!band.contains(around)) return std::nullopt;
  }
  if (band.size() < rows.tile) return std::nullopt;

  const Range elements = rows.elements_of(band);
  for (const kernels::Operand& operand : kernel.operands) {
    const ir::Storage& storage = flow_.storage(operand.storage);
    if (operand.is_written || storage.is_constant()) continue;
    std::optional<Range> reached;
    for (const auto& [id, reach] : rows.reaches) {
      if (id == operand.storage) reached = reached ? reached->hull(reach(elements)) : reach(elements);
    }
    Range needed = reached.value_or(Range{0, storage.size});
    // A view that is all padding may point anywhere.
    needed.first = std::clamp<int64_t>(needed.first, 0, storage.size - 1);
    needed.end = std::clamp(needed.end, needed.first + 1, storage.size);
    Range& known = needs_.try_emplace(operand.storage, needed).first->second;
    known = known.hull(needed);
  }
  return band;
}

std::optional<Bands> cut_into_bands(const Flow& flow, size_t first, size_t end, int64_t count) {
  Bands bands(count, std::vector<Range>(end - first));
  for (int64_t band = 0; band < count; ++band) {
    BandWalk walk(flow, end, band, count);
    for (size_t index = end - first; index-- > 0;) {
      const std::optional<Range> rows = walk.step_back();
      if (!rows) return std::nullopt;
      bands[band][index] = *rows;
    }
  }
  return bands;
}

}  // namespace fusecl
