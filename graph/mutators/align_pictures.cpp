#include "graph/mutators/align_pictures.h"

#include <numeric>
#include <utility>

#include "graph/mutators/rewrite.h"
#include "graph/reference/reference.h"
#include "utils/math.h"

namespace fusecl::ir {
namespace {

/// `zero_point` behind the channels, and around each line.
Pad zeros(int rank, int32_t zero_point, int64_t channels, int64_t before, int64_t after) {
  Pad pad{Shape(rank), Shape(rank), static_cast<double>(zero_point)};
  pad.after[rank - 1] = channels;
  pad.before[rank - 2] = before;
  pad.after[rank - 2] = after;
  return pad;
}

}  // namespace

Graph align_pictures(const Graph& source, bool half_temporaries) {
  return rewrite(rewrite(source, [&](Rewriter& graph, const Node& node) -> Replacement {
    if (!node.is<Conv>() || !graph.is_static(node.operands[1])) return std::nullopt;
    NodeId picture = node.operands[0];
    NodeId weights = node.operands[1];
    Conv conv = *node.as<Conv>();
    WindowAxis& along_x = conv.window.back();
    const bool is_half = node.type.data_type == DataType::f16 || (half_temporaries && !graph[picture].is<Input>());
    const int64_t piece = !is_float(node.type.data_type) ? 16 : is_half ? 8 : 4;
    const int64_t channels = graph.shape(picture).back();
    const int64_t line = graph.shape(picture).end()[-2];
    if (channels >= piece || conv.groups > 1 || along_x.size == 1 || along_x.dilation > 1) return std::nullopt;

    const int64_t wide = round_up(channels, piece / std::gcd(piece, along_x.stride));
    // Past this, the zeros cost more than the copies save.
    if (wide > 3 * channels) return std::nullopt;
    const int64_t cells_in_piece = piece / std::gcd(piece, wide);
    const int64_t before = cells_in_piece > 1 ? std::exchange(along_x.pad_before, 0) : 0;
    const int64_t padding = cells_in_piece > 1 ? before + std::exchange(along_x.pad_after, 0) : 0;
    const int64_t after = round_up(line + padding, cells_in_piece) - line - before;
    // A longer line may hold one more window.
    const int64_t outputs =
        (line + before + after + along_x.pad_before + along_x.pad_after - along_x.size) / along_x.stride + 1;
    if (outputs != node.type.shape.end()[-2]) return std::nullopt;
    if (wide > channels) {
      Graph part;
      const NodeId given = part.add(Constant{reference::fold(source, {source[graph.source_id()].operands[1]}).front()});
      const NodeId padded = part.add(zeros(node.type.rank(), conv.zero_points.rhs, wide - channels, 0, 0), {given});
      weights = graph.add(Constant{reference::fold(part, {padded}).front()});
    }
    if (wide > channels || before + after > 0)
      picture = graph.add(zeros(node.type.rank(), conv.zero_points.lhs, wide - channels, before, after), {picture});
    return graph.add(conv, {picture, weights});
  }));
}

}  // namespace fusecl::ir
