#include "kernels/band.h"

#include <algorithm>
#include <numeric>

#include "utils/math.h"

namespace fusecl::kernels {
namespace {

/// The lowest and the highest offset of the `indices` of `axis`, or a wider pair.
std::pair<int64_t, int64_t> extremes(const ir::Axis& axis, const Range& indices) {
  std::pair<int64_t, int64_t> offsets;
  for (const auto& [size, stride] : axis.modes) {
    const auto place = [&](int64_t index) { return std::clamp(index, axis.begin, axis.end - 1) - axis.begin; };
    const bool is_only = axis.modes.size() == 1 && axis.begin < axis.end;
    const int64_t first = is_only ? place(indices.first) * stride : 0;
    const int64_t last = (is_only ? place(indices.end - 1) : size - 1) * stride;
    offsets.first += std::min(first, last);
    offsets.second += std::max(first, last);
  }
  return offsets;
}

/// For a picture that is cut along its outermost spatial axis into slabs. `slabs_for` gives the first and the last
/// slab of the input that a slab of the output needs, and neither may fall as the slab rises.
Reach reach_by_slabs(const Job& job, const std::function<std::pair<int64_t, int64_t>(int64_t)>& slabs_for) {
  const ir::View& input = job.operand(0).view;
  if (!input.is_dense()) return {};
  const Shape& shape = job.operand_type(0).shape;
  const Shape& output = job.anchor().type.shape;
  return [slabs_for, offset = input.offset, inputs = shape[1], outputs = output[1],
          input_slab = element_count(shape) / shape[0] / shape[1],
          output_slab = element_count(output) / output[0] / output[1]](const Range& elements) {
    const auto start_of = [&](int64_t output_index, int64_t slab) {
      return offset + (output_index / outputs * inputs + std::clamp<int64_t>(slab, 0, inputs - 1)) * input_slab;
    };
    const int64_t first = elements.first / output_slab;
    const int64_t last = (elements.end - 1) / output_slab;
    return Range{start_of(first, slabs_for(first % outputs).first),
                 start_of(last, slabs_for(last % outputs).second) + input_slab};
  };
}

}  // namespace

Range Range::hull(const Range& other) const {
  return {std::min(first, other.first), std::max(end, other.end)};
}

int64_t Rows::count() const {
  return items * ceil_div(item_elements, row_elements);
}

Range Rows::elements_of(const Range& rows) const {
  const int64_t in_item = ceil_div(item_elements, row_elements);
  const auto start = [&](int64_t row) { return row / in_item * item_elements + row % in_item * row_elements; };
  return {start(rows.first), start(rows.end)};
}

Range Rows::band_around(const Range& elements) const {
  const auto row_of = [&](int64_t element) {
    return element / item_elements * ceil_div(item_elements, row_elements) + element % item_elements / row_elements;
  };
  const int64_t first = std::min(row_of(elements.first), count() - tile);
  return {first, std::max(row_of(elements.end - 1) + 1, first + tile)};
}

Rows rows_of(const Job& job, int64_t row_elements, const Reach& reach) {
  const int64_t size = job.result_type().size();
  Rows rows{.items = 1, .item_elements = size, .row_elements = row_elements};
  const Shape& shape = job.result_type().shape;
  if (const int64_t line = shape.size() == 4 ? shape[2] * shape[3] : 1; line % row_elements == 0)
    rows.line = line / row_elements;

  const ir::Group& group = job.task.group;
  const auto reach_of = [&](const Read& read) {
    if (group.attention || read.is_table) return Reach();
    const bool is_for_loop =
        read.reader != ir::kNoNode && read.reader == group.anchor && !job.anchor().is<ir::Reduce>();
    if (is_for_loop) return read.operand == 0 ? reach : Reach();
    return reach_in_step(read.access.view, size);
  };
  std::vector<ir::StorageId> needed_whole;
  for (const Read& read : job.reads()) {
    if (Reach its_reach = reach_of(read)) {
      rows.reaches.emplace_back(read.access.storage, std::move(its_reach));
    } else {
      needed_whole.push_back(read.access.storage);
    }
  }
  std::erase_if(rows.reaches, [&](const auto& entry) { return std::ranges::count(needed_whole, entry.first) > 0; });
  return rows;
}

Reach reach_in_step(const ir::View& view, int64_t result_size) {
  const int64_t size = element_count(view.shape());
  const int64_t common = std::gcd(size, result_size);
  return [axes = view.partition({size}).value().front(), offset = view.offset, size, times = size / common,
          over = result_size / common](const Range& elements) {
    Range indices{elements.first / over * times, ceil_div(elements.end, over) * times};
    Range reached{offset, offset + 1};
    int64_t below = size;
    for (const ir::Axis& axis : axes) {
      below /= axis.extent;
      const Range along{indices.first / below, ceil_div(indices.end, below)};
      const auto [lowest, highest] = extremes(axis, along);
      reached = {reached.first + lowest, reached.end + highest};
      indices = along.size() > 1 ? Range{0, below} : Range{indices.first % below, (indices.end - 1) % below + 1};
    }
    return reached;
  };
}

Reach reach_of_window(const Job& job, const ir::Window& window) {
  return reach_by_slabs(job, [axis = window.front()](int64_t slab) {
    const int64_t first = slab * axis.stride - axis.pad_before;
    return std::pair(first, first + axis.span() - 1);
  });
}

Reach reach_of_resampling(const Job& job) {
  const auto* table = job.graph[job.anchor().operands[1]].as<ir::Constant>();
  if (table == nullptr) return {};
  const std::span<const int32_t> lines = table->tensor.data<int32_t>();
  const auto taps = static_cast<size_t>(table->tensor.shape()[1]);
  std::vector<std::pair<int64_t, int64_t>> bounds;
  for (size_t start = 0; start < lines.size(); start += taps) {
    const auto [first, last] = std::ranges::minmax(lines.subspan(start, taps));
    if (!bounds.empty() && (first < bounds.back().first || last < bounds.back().second)) return {};
    bounds.emplace_back(first, last);
  }
  return reach_by_slabs(job, [bounds](int64_t slab) { return bounds[slab]; });
}

}  // namespace fusecl::kernels
