// The generator for element-wise groups and copies that transpose an operand, on a CPU.
#include <fmt/core.h>

#include <algorithm>

#include "kernels/addressing.h"
#include "kernels/generators.h"
#include "kernels/sweep.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

/// With fewer elements on a side, moving them one by one is as fast.
constexpr int64_t kShortestSide = 8;
/// Squares take longer to build than so few elements take to move.
constexpr int64_t kFewestElements = 1024;

/// The axes [first, end).
struct Span {
  int first = 0;
  int end = 0;
};

/// The neighbouring axes of `view` that run along its memory.
Span along_memory(const ir::View& view) {
  const auto stride_of = [](const ir::Axis& axis) { return axis.modes.empty() ? 0 : axis.modes.back().stride; };
  const auto last = std::find_if(view.axes.rbegin(), view.axes.rend(),
                                 [&](const ir::Axis& axis) { return axis.extent > 1 && stride_of(axis) == 1; });
  const auto end = static_cast<int>(view.axes.rend() - last);
  int first = end;
  for (int64_t size = 1; first > 0; size *= view.axes[--first].extent) {
    const ir::Axis& axis = view.axes[first - 1];
    if (axis.extent > 1 && stride_of(axis) != size) break;
  }
  while (first < end && view.axes[first].extent == 1) ++first;
  return {first, end};
}

/// The coordinates of transpose.cl for a result of `shape`, with the lanes in `along`, or else in `across`.
Coordinates coordinates(const Shape& shape, Span along, Span across, bool lanes_along) {
  const auto count = [&](int first, int end) { return element_count(shape, first, end); };
  Coordinate front{"along", count(along.first, along.end), lanes_along};
  Coordinate back{"across", count(across.first, across.end), !lanes_along};
  const bool is_along_first = along.first < across.first;
  if (!is_along_first) std::swap(front, back);
  const auto [one, other] = is_along_first ? std::pair(along, across) : std::pair(across, along);
  const int64_t middle = count(one.end, other.first);
  const int64_t inner = count(other.end, static_cast<int>(shape.size()));
  return {{fmt::format("DIV(place, {})", middle * inner), count(0, one.first)},
          front,
          {fmt::format("MOD(DIV(place, {}), {})", inner, middle), middle},
          back,
          {fmt::format("MOD(place, {})", inner), inner}};
}

/// Lane by lane, which compilers make one shuffle of. From `.even` and `.odd` they make several.
std::string zip(int first, int width) {
  std::string lanes;
  for (int lane = first; lane < first + width / 2; ++lane)
    lanes += fmt::format("{0}a.s{1:x}, b.s{1:x}", lanes.empty() ? "" : ", ", lane);
  return "(Line)(" + lanes + ")";
}

bool moves_whole_vectors(const ir::View& view, const Coordinates& at, int width) {
  const Addressing address = address_vector(view, at, width);
  return !address.is_scattered && address.stride == 1;
}

}  // namespace

void add_square(KernelBuilder& builder, DataType type, int width) {
  builder.define("SQUARE", width);
  builder.define("Line", vector_name(type, width));
  builder.define("ZIP_LOW(a, b)", zip(0, width));
  builder.define("ZIP_HIGH(a, b)", zip(width / 2, width));
  builder.include("square.cl");
}

std::optional<Kernel> generate_transpose(KernelBuilder builder, const Job& job) {
  const Shape shape = job.task.write.view.shape();
  const int64_t size = job.result_type().size();
  if (!builder.target().is_cpu() || size < kFewestElements || element_count(shape) != size) return std::nullopt;

  for (const auto& [node, access] : job.task.reads) {
    // Packing weights happens once, and takes less time than building squares for it would.
    if (access.view.shape() != shape || builder.is_constant(access)) continue;
    Span along = along_memory(job.task.write.view);
    Span across = along_memory(access.view);
    // Each side keeps the axes behind the other's innermost.
    if (along.end == across.end) continue;
    Span& later = along.end > across.end ? along : across;
    later.first = std::max(later.first, std::min(along.end, across.end));
    const int64_t along_extent = element_count(shape, along.first, along.end);
    const int64_t across_extent = element_count(shape, across.first, across.end);
    const int64_t shortest = std::min(along_extent, across_extent);
    if (shortest < kShortestSide) continue;
    const int width = width_along(builder.target(), shortest);
    const Coordinates reading = coordinates(shape, along, across, false);
    const Coordinates writing = coordinates(shape, along, across, true);
    if (!moves_whole_vectors(access.view, reading, width) || !moves_whole_vectors(job.task.write.view, writing, width))
      continue;

    const int64_t strips = ceil_div(along_extent, 16 * width);
    const int64_t strip = ceil_div(along_extent, strips * width);
    builder.define({{"ALONG", along_extent}, {"ACROSS", across_extent}, {"STRIP", strip}});
    add_square(builder, job.graph[node].type.data_type, width);
    builder.define_unroll("FINISH_UNROLL", has_short_epilogue(job));
    builder.add_function("Line", "read_across", {{"place"}, {"along"}, {"across"}},
                         builder.read(access, reading, width));
    builder.add_function(
        "__global const char*", "address_across", {{"place"}, {"along"}, {"across"}},
        "(__global const char*)(" + builder.address_as(builder.stored_type(access), access, reading) + ")");
    ExpressionWriter writer(builder, job, width);
    writer.bind(node, "line");
    const std::string store = builder.write(job.task.write, writing, width, writer.value(job.task.result, writing));
    builder.append(fmt::format(
        "INLINE void finish(Operands o, Index place, Index along, Index across, Line line) {{\n{}  {}\n}}\n",
        writer.take_statements(1), store));
    builder.include("transpose.cl");

    const int64_t visits =
        size / along_extent / across_extent * ceil_div(along_extent, strip * width) * ceil_div(across_extent, width);
    const size_t operations = job.task.group.members.size();
    Sweep sweep{visits, 1, 1, static_cast<double>(strip * width * (8 + operations))};
    // Where a visit stores whole rows of the result, it is a row of a band.
    if (strips == 1 && across.end == along.first && along.end == std::ssize(shape)) {
      sweep.band_rows = rows_of(job, width * along_extent);
      sweep.band_rows.item_elements = across_extent * along_extent;
      sweep.band_rows.items = size / sweep.band_rows.item_elements;
    }
    return finish_sweep(std::move(builder), operations == 0 ? "copy" : "elementwise", sweep,
                        static_cast<double>(operations * size));
  }
  return std::nullopt;
}

}  // namespace fusecl::kernels
