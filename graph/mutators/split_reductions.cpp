#include "graph/mutators/split_reductions.h"

#include "graph/mutators/rewrite.h"
#include "utils/math.h"

namespace fusecl::ir {
namespace {

/// From this length on a sum is split for its precision, however many lines there are.
constexpr int64_t kVeryLong = 128 << 10;

struct Lengths {
  /// Below this, more launches cost more than they gain.
  int64_t long_line = 32 << 10;
  int64_t longest_part = 4096;
};

/// A work-group of a GPU takes 32 neighbouring lines that run across the memory, so few work-items share each.
constexpr Lengths kAcrossOnGpu{1024, 256};
constexpr int64_t kLinesInGroup = 32;

/// The length of a part: one that divides `length` if there is one, which saves a padded copy, in whole vectors if so.
int64_t part_length(int64_t length, int64_t longest) {
  for (const int64_t unit : {16, 1}) {
    for (int64_t part = longest; part >= longest / 16; part -= unit) {
      if (length % part == 0) return part;
    }
  }
  return longest;
}

/// Reduces the middle axis of `lines`, which are [outer, length, inner].
NodeId reduce_in_levels(Rewriter& graph, NodeId lines, Reduce::Kind kind, const Lengths& lengths) {
  const int64_t outer = graph.shape(lines)[0];
  const int64_t inner = graph.shape(lines)[2];
  for (int64_t length = graph.shape(lines)[1]; length >= lengths.long_line;) {
    const int64_t part = part_length(length, lengths.longest_part);
    const int64_t parts = ceil_div(length, part);
    if (parts * part != length)
      lines = graph.add(Pad{{0, 0, 0}, {0, parts * part - length, 0}, Reduce{kind}.identity()}, {lines});
    lines = graph.reshape(graph.add(Reduce{kind, 2}, {graph.reshape(lines, {outer, parts, part, inner})}),
                          {outer, parts, inner});
    length = parts;
  }
  return graph.add(Reduce{kind, 1}, {lines});
}

}  // namespace

Graph split_long_reductions(const Graph& source, int compute_units, bool is_gpu) {
  return rewrite(rewrite(source, [&](Rewriter& graph, const Node& node) -> Replacement {
    const auto* reduce = node.as<Reduce>();
    if (reduce == nullptr || !is_float(node.type.data_type)) return std::nullopt;
    const auto [outer, length, inner] = reduce->rows_of(graph.shape(node.operands[0]));
    const bool is_across_on_gpu = is_gpu && inner >= kLinesInGroup;
    const Lengths lengths = is_across_on_gpu ? kAcrossOnGpu : Lengths{};
    const int64_t lines_wanted = compute_units * (is_across_on_gpu ? kLinesInGroup : is_gpu ? 4 : 1);
    const bool loses_precision = reduce->kind == Reduce::Kind::sum && length >= kVeryLong;
    if (length < lengths.long_line || (node.type.size() >= lines_wanted && !loses_precision)) return std::nullopt;
    return graph.reshape(
        reduce_in_levels(graph, graph.reshape(node.operands[0], {outer, length, inner}), reduce->kind, lengths),
        node.type.shape);
  }));
}

}  // namespace fusecl::ir
