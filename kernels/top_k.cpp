// The generator for top k and non-maximum suppression.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/generators.h"
#include "utils/fail.h"

namespace fusecl::kernels {
namespace {

/// A work-item keeps a bit for each of its boxes in private memory.
constexpr int64_t kMaxBoxes = 1 << 20;
/// A score and its index.
constexpr size_t kCandidateBytes = 8;
/// A CPU's candidates lie on its thread's stack.
constexpr int64_t kMaxCandidates = 1 << 16;

}  // namespace

Kernel generate_top_k(KernelBuilder builder, const Job& job) {
  const ir::TopK& op = *job.anchor().as<ir::TopK>();
  const Shape& scores = job.operand_type(0).shape;
  const int64_t length = scores.back();
  const int64_t lists = job.result_type().size() / op.count;
  builder.define("LENGTH", length);
  builder.define("COUNT", op.count);
  builder.define("LOWEST_SCORE", literal(op.lowest_score, DataType::f32));
  builder.add_reader("read_score", job.operand(0), {{"list", lists}, {"index", length}}, 1);
  const bool has_boxes = job.anchor().operands.size() == 2;
  if (has_boxes) {
    if (length > kMaxBoxes) fail<UnsupportedError>("{} boxes are past the limit of {}", length, kMaxBoxes);
    builder.define("MAX_OVERLAP", literal(op.max_overlap, DataType::f32));
    builder.add_reader("read_corners", job.operand(1), {{"item", scores[0]}, {"index", length}, {"corner", 4}}, 4);
    builder.add_function("float4", "read_box", {{"list", lists}, {"index", length}},
                         fmt::format("read_corners(o, DIV(list, {}), index, 0)", scores[1]));
    builder.include("overlap.cl");
  }
  add_epilogue(builder, job, op.count, 1);
  const int64_t capacity = has_boxes ? length : std::min(length, 3 * op.count + 16);
  if (builder.target().is_cpu() && capacity <= kMaxCandidates) {
    builder.define("CAPACITY", capacity);
    builder.include("top_k_heap.cl");
    return std::move(builder).finish("top_k", {lists}, static_cast<double>(lists * length) * std::log2(capacity + 1));
  }
  builder.include("top_k.cl");

  const int group_size = static_cast<int>(std::min<uint64_t>(std::bit_ceil(static_cast<uint64_t>(length)),
                                                             builder.target().largest_group(kCandidateBytes)));
  const size_t scratch_bytes = group_size > 1 ? kCandidateBytes * group_size : 0;
  return std::move(builder).finish("top_k", {lists, group_size, scratch_bytes},
                                   static_cast<double>(lists * length) * static_cast<double>(op.count));
}

}  // namespace fusecl::kernels
