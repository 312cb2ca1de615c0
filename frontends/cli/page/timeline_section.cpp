#include <fmt/format.h>

#include <bit>
#include <set>

#include "framework/kernel_names.h"
#include "frontends/cli/page/parts.h"

namespace fusecl::cli::page {
namespace {

// In the drawing's own units. The costs stand above the memory plan, and the kernels' numbers below both.
constexpr double kWidth = 1200;
constexpr double kLeft = 84;
constexpr double kCostsTop = 26;
constexpr double kCostsBottom = 96;
constexpr double kArenaTop = 134;
constexpr double kArenaBottom = 284;
constexpr double kHeight = 306;
/// The least that the eye and the pointer can find.
constexpr double kThinnest = 1;

class Timeline {
 public:
  Timeline(const Inspection& inspection, const Costs& costs)
      : inspection_(inspection),
        costs_(costs),
        step_((kWidth - kLeft) / static_cast<double>(inspection.kernels.size())) {}

  std::string costs() const {
    std::string svg = caption(kCostsTop, costs_.is_time ? "Time of each kernel" : "Arithmetic of each kernel") +
                      level(kCostsTop, costs_.text(costs_.largest)) + level(kCostsBottom, "0");
    for (size_t index = 0; index < costs_.each.size(); ++index) {
      const double top = kCostsBottom - costs_.beside_largest(index) * (kCostsBottom - kCostsTop);
      svg += box("bar", index, {x(index, 0.08), top, x(index, 0.92), kCostsBottom},
                 fmt::format("{}: {}", operators_of(inspection_.kernels[index]), costs_.text(costs_.each[index])));
    }
    return svg;
  }

  std::string arena() const {
    std::string svg = caption(kArenaTop, "Memory plan: each tensor's offset in the arena, over its lifetime");
    const size_t spacing = std::bit_ceil(inspection_.arena_bytes / 5 + 1);
    for (size_t offset = 0; offset <= inspection_.arena_bytes; offset += spacing)
      svg += level(y(offset), offset == 0 ? "0" : bytes_text(offset));

    // A tensor and the one that overwrites it meet in the middle of their kernel.
    std::set<std::pair<size_t, size_t>> births;
    std::set<std::pair<size_t, size_t>> deaths;
    for (const ArenaTensor& tensor : inspection_.arena_tensors) {
      if (tensor.first_kernel == tensor.last_kernel) continue;
      births.emplace(tensor.first_kernel, tensor.offset);
      deaths.emplace(tensor.last_kernel, tensor.offset);
    }
    for (const auto& [offset, bytes, first, last, data_type] : inspection_.arena_tensors) {
      const double left = x(first, deaths.contains({first, offset}) ? 0.5 : 0.08);
      const double right = x(last, births.contains({last, offset}) ? 0.5 : 0.92);
      svg += box("tensor", first, {left, y(offset + bytes), right, y(offset)},
                 fmt::format("{} of {} at offset {}, alive until kernel {}", bytes_text(bytes), to_string(data_type),
                             offset, last));
    }
    return svg;
  }

  std::string axis() const {
    constexpr double kNarrowestLabel = 44;
    size_t spacing = 1;
    // 1, 2, 5, 10, 20, ...
    for (int turn = 0; static_cast<double>(spacing) * step_ < kNarrowestLabel; ++turn)
      spacing = turn % 3 == 1 ? spacing / 2 * 5 : spacing * 2;
    std::string svg = fmt::format(R"(<text class="level" x="{}" y="{}">kernel</text>)", kLeft - 14, kHeight - 4);
    for (size_t index = 0; index < costs_.each.size(); index += spacing)
      svg += fmt::format(R"(<text class="tick" x="{:.1f}" y="{}">{}</text>)", x(index, 0.5), kHeight - 4, index);
    return svg;
  }

 private:
  struct Edges {
    double left, top, right, bottom;
  };

  double x(size_t kernel, double fraction) const { return kLeft + step_ * (static_cast<double>(kernel) + fraction); }
  double y(size_t offset) const {
    const auto whole = static_cast<double>(std::max<size_t>(inspection_.arena_bytes, 1));
    return kArenaBottom - (kArenaBottom - kArenaTop) * static_cast<double>(offset) / whole;
  }

  static std::string caption(double top, std::string_view text) {
    return fmt::format(R"(<text class="caption" x="{}" y="{}">{}</text>)", kLeft, top - 11, text);
  }

  static std::string level(double y, std::string_view label) {
    return fmt::format(R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text class="level" x="{3}" y="{4:.1f}">{5}</text>)",
                       kLeft, y, kWidth, kLeft - 14, y + 4, label);
  }

  std::string box(std::string_view kind, size_t kernel, const Edges& edges, std::string_view tip) const {
    const double height = std::max(edges.bottom - edges.top, kThinnest);
    return fmt::format(R"(<rect class="{0} {1}" data-kernel="{2}" x="{3:.2f}" y="{4:.2f}" width="{5:.2f}" )"
                       R"(height="{6:.2f}" rx="{7:.1f}"><title>Kernel {2}, {8}</title></rect>)"
                       "\n",
                       kind, family_of(inspection_.kernels[kernel]), kernel, edges.left, edges.bottom - height,
                       edges.right - edges.left, height, std::min(step_ / 8, 3.0), escaped(tip));
  }

  const Inspection& inspection_;
  const Costs& costs_;
  /// The width of one kernel.
  double step_;
};

}  // namespace

std::string timeline_section(const Inspection& inspection, const Costs& costs) {
  if (inspection.kernels.empty()) return "";
  const Timeline timeline(inspection, costs);
  return fmt::format(R"(<section id="timeline"><svg viewBox="0 0 {} {}" role="img" )"
                     R"(aria-label="The kernels' costs and the memory plan">{}{}{}</svg></section>)",
                     kWidth, kHeight, timeline.costs(), timeline.arena(), timeline.axis());
}

}  // namespace fusecl::cli::page
