#include "kernels/gemm/words.h"

#include "kernels/sweep.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

constexpr int64_t kBytesInWord = 4;

void add_read_rhs(KernelBuilder& builder, const Product& product, const Coordinates& at, const std::string& words) {
  builder.add_function("Sum", "read_rhs", at, words + (product.rhs_shift != 0 ? " ^ (int)0x80808080" : ""));
}

/// Adds word_bytes.cl, for words at the coordinates `at`.
void add_read_words(KernelBuilder& builder, const ir::Access& bytes, const Coordinates& at, int width) {
  builder.add_reader("read_bytes", bytes, {at[0], {"k", at[1].extent * kBytesInWord}, at[2]}, width);
  builder.include("word_bytes.cl");
}

/// Adds a step that sums each column of `words`, and returns the result.
ir::Access add_sums(Lowering& lowering, const Product& product, const ir::Access& words, const Coordinates& at,
                    int width) {
  const Coordinates at_sum{at[0], at[2]};
  ir::Access sums = lowering.add_storage(DataType::i32, {at[0].extent, at[2].extent}, false);
  KernelBuilder builder = lowering.builder();
  builder.define("WORDS", at[1].extent);
  builder.define("Sum", vector_name(DataType::i32, width));
  builder.define("ADD_DOT", builder.library().arithmetic("add_dot", DataType::i32, width));
  add_read_rhs(builder, product, at, builder.read_as(DataType::i32, words, at, width));
  builder.add_writer("store_sums", sums, at_sum, width);
  builder.include("word_sums.cl");
  const Sweep sweep{at[0].extent, at[2].extent, width, 2.0 * static_cast<double>(at[1].extent)};
  lowering.add_step(finish_sweep(std::move(builder), "column_sums", sweep, 0), false);
  return sums;
}

}  // namespace

std::optional<ir::Access> words_in_place(const Lowering& lowering, const Product& product, const GemmConfig& config) {
  if (!product.problem.is_integer || config.loop != GemmLoop::registers || !lowering.storage(product.rhs).is_blocked)
    return std::nullopt;
  ir::Access words = product.rhs;
  ir::Axes& axes = words.view.axes;
  axes.erase(axes.end() - 3);
  words.view = words.view.with_whole_blocks();
  ir::Axis& depth = axes[axes.size() - 2];
  if (depth.modes.back() != ir::Mode{kBytesInWord, 1} || axes.back().modes.back().stride != kBytesInWord ||
      words.view.offset % kBytesInWord != 0) {
    return std::nullopt;
  }
  depth.modes.back() = {1, 0};
  if (depth.modes.size() > 1) depth.modes.pop_back();
  depth.end = depth.extent /= kBytesInWord;
  words.view.offset /= kBytesInWord;
  for (ir::Axis& axis : axes) {
    for (ir::Mode& mode : axis.modes) {
      if (mode.size > 1 && mode.stride % kBytesInWord != 0) return std::nullopt;
      mode.stride /= kBytesInWord;
    }
  }
  return words;
}

bool packs_words(const Lowering& lowering, const Product& product) {
  const ir::Storage& storage = lowering.storage(product.rhs);
  const std::vector<ir::Mode>& columns = product.rhs.view.axes.back().modes;
  return lowering.target().is_cpu() && product.problem.is_integer && product.problem.runs == 1 &&
         !storage.is_constant() && !storage.is_blocked && columns.size() == 1 && columns[0].stride == 1;
}

ir::Access add_word_packing(Lowering& lowering, const ir::Access& source, const ir::View& words, int64_t size,
                            int width) {
  const Shape shape = words.shape();
  const int64_t columns = shape.back();
  const int64_t depth = shape[shape.size() - 2];
  const Coordinates at{{"batch", size / depth / columns}, {"word", depth}, {"column", columns}};
  ir::Access packed{lowering.add_storage(DataType::i32, {size}, false).storage, words};
  KernelBuilder builder = lowering.builder();
  builder.define("WORDS", depth);
  builder.define("Sum", vector_name(DataType::i32, width));
  add_read_words(builder, source, at, width);
  builder.add_writer("store_words", packed, at, width);
  builder.include("word_packing.cl");
  lowering.add_step(finish_sweep(std::move(builder), "pack", {size / columns, columns, width, 12}, 0), false);
  return packed;
}

void add_byte_readers(KernelBuilder& builder, const Product& product, const Coordinates& at, int width) {
  const int64_t depth = at[1].extent * kBytesInWord;
  const double fill = product.zero_points.rhs;
  ir::Access bytes = product.rhs;
  bytes.view.axes.erase(bytes.view.axes.end() - 3);
  bytes.view = bytes.view.grown(0, at[2].extent, fill)
                   .grown(1, depth, fill)
                   .broadcast(with_last(product.batch_shape, {depth, at[2].extent}));
  add_read_words(builder, bytes, at, width);
  add_read_rhs(builder, product, at, "read_words(o, batch, word, column)");
}

void add_word_readers(Lowering& lowering, KernelBuilder& builder, const Product& product, const ir::Access& words,
                      const Coordinates& at, int width) {
  add_read_rhs(builder, product, at, builder.read_as(DataType::i32, words, at, width));
  if (product.zero_points.lhs + product.lhs_shift == 0 || product.problem.is_flat) return;
  builder.add_reader("read_column_sums", add_sums(lowering, product, words, at, width), {at[0], at[2]}, width);
}

}  // namespace fusecl::kernels
