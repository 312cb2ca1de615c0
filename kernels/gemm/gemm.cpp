#include "kernels/gemm/gemm.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "kernels/addressing.h"
#include "kernels/gemm/config.h"
#include "kernels/generators.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

/// A matmul or a convolution, brought into one form.
struct Product {
  GemmProblem problem;
  ir::ZeroPoints zero_points;
  /// [batch..., m..., depth], or the picture if `window` is set.
  ir::Access lhs;
  const ir::Window* window = nullptr;
  bool run_is_line = false;
  /// [own batch..., runs, run_length, n], where the own batch axes broadcast to `batch_shape`.
  ir::Access rhs;
  Shape batch_shape;
};

Shape with_last(Shape shape, std::initializer_list<int64_t> last) {
  shape.insert(shape.end(), last);
  return shape;
}

/// `view` with its axis `from_back` places before the last grown to `extent`.
ir::View padded(const ir::View& view, size_t from_back, int64_t extent, double fill) {
  ir::Pad pad{Shape(view.axes.size()), Shape(view.axes.size()), fill};
  const size_t axis = view.axes.size() - 1 - from_back;
  pad.after[axis] = std::max<int64_t>(extent - view.axes[axis].extent, 0);
  return view.with_padding(pad).value();
}

Product matmul_product(const Job& job) {
  const Shape& result = job.anchor().type.shape;
  const Shape& rhs_shape = job.operand_type(1).shape;
  Product product{.problem = {},
                  .zero_points = job.anchor().as<ir::MatMul>()->zero_points,
                  .lhs = job.operand(0),
                  .rhs = job.operand(1),
                  .batch_shape = {}};
  GemmProblem& problem = product.problem;
  problem.n = result.back();
  problem.run_length = rhs_shape[rhs_shape.size() - 2];
  problem.m = result[result.size() - 2];
  product.batch_shape = {result.begin(), result.end() - 2};
  product.lhs.view = product.lhs.view.broadcast(with_last(product.batch_shape, {problem.m, problem.run_length}));
  // Batch axes along which the right operand stays the same are just more rows.
  ir::Axes& axes = product.rhs.view.axes;
  while (!product.batch_shape.empty() && (axes.size() == 2 || axes[axes.size() - 3].extent == 1)) {
    problem.m *= product.batch_shape.back();
    product.batch_shape.pop_back();
    if (axes.size() > 2) axes.erase(axes.end() - 3);
  }
  axes.insert(axes.end() - 2, ir::Axis{});
  problem.batches = element_count(product.batch_shape);
  return product;
}

Product conv_product(const Job& job, const Target& target) {
  const ir::Conv& conv = *job.anchor().as<ir::Conv>();
  const TensorType& weights = job.operand_type(1);
  Product product{.problem = {},
                  .zero_points = conv.zero_points,
                  .lhs = job.operand(0),
                  .rhs = job.operand(1),
                  .batch_shape = {conv.groups}};
  GemmProblem& problem = product.problem;
  problem.batches = conv.groups;
  problem.m = job.anchor().type.size() / weights.shape[0];
  problem.n = weights.shape[0] / conv.groups;
  problem.run_length = weights.shape.back();
  if (std::ranges::all_of(conv.window, [](const ir::WindowAxis& axis) { return axis == ir::WindowAxis{}; })) {
    product.lhs.view =
        product.lhs.view.reshaped({problem.m, conv.groups, problem.run_length}).value().transposed({1, 0, 2});
  } else {
    const int piece = is_float(job.operand_type(0).data_type) ? target.vector_width() : 16;
    const ir::WindowAxis& along_x = conv.window.back();
    product.window = &conv.window;
    product.run_is_line =
        problem.run_length % piece != 0 && conv.groups == 1 && along_x.dilation == 1 && along_x.size > 1;
    if (product.run_is_line) problem.run_length *= along_x.size;
  }
  problem.runs = weights.size() / weights.shape[0] / problem.run_length;
  product.rhs.view = product.rhs.view.reshaped({conv.groups, problem.n, problem.runs, problem.run_length})
                         .value()
                         .transposed({0, 2, 3, 1});
  return product;
}

class GemmGenerator {
 public:
  GemmGenerator(Lowering& lowering, const Job& job)
      : lowering_(lowering),
        target_(lowering.target()),
        job_(job),
        builder_(lowering.builder()),
        product_(job.anchor().is<ir::Conv>() ? conv_product(job, target_) : matmul_product(job)),
        problem_(product_.problem) {
    problem_.is_integer = !is_float(job.anchor().type.data_type);
    if (problem_.is_integer) {
      lhs_shift_ = job.operand_type(0).data_type == DataType::i8 ? 128 : 0;
      rhs_shift_ = job.operand_type(1).data_type == DataType::u8 ? -128 : 0;
      problem_.needs_row_sums = product_.zero_points.rhs + rhs_shift_ != 0;
    }
    config_ = choose_gemm_config(target_, problem_);
    piece_ = config_.piece_words * problem_.elements_in_word();
    // A CPU stages pieces side by side, so it multiplies no padding but what fills a word.
    run_pitch_ =
        round_up(problem_.run_length,
                 target_.is_cpu() && config_.loop == GemmLoop::registers ? problem_.elements_in_word() : piece_);
  }

  Kernel run() && {
    define_sizes();
    add_lhs_loader();
    add_rhs_loader();
    add_zero_points();
    add_epilogue(builder_, job_, problem_.n, config_.width);
    builder_.include("gemm_tile.cl");
    if (config_.loop == GemmLoop::registers) define_register_loop();
    builder_.include(fmt::format("{}.cl", to_string(config_.loop)));

    const int64_t blocks =
        problem_.batches * ceil_div(problem_.m, config_.block_m) * ceil_div(problem_.n, config_.block_n);
    const int64_t tiles = config_.loop == GemmLoop::registers ? ceil_div(blocks, config_.group_size) : blocks;
    return std::move(builder_).finish(std::string(to_string(config_.loop)),
                                      {tiles, config_.group_size, config_.scratch_bytes(problem_)}, problem_.flops());
  }

 private:
  /// The columns that work-items cover at a time, and so those of one packed panel.
  int64_t panel_width() const { return config_.loop == GemmLoop::registers ? config_.tile_n() : config_.block_n; }
  Coordinates lhs_coordinates(int64_t depth) const {
    return {{"batch", problem_.batches}, {"m", problem_.m}, {"k", depth}};
  }

  void define_sizes() {
    const DataType sum_type = job_.anchor().type.data_type;
    const int64_t rows_at_a_time = config_.loop == GemmLoop::local ? config_.block_m : config_.tile_m;
    for (const auto& [name, value] : std::initializer_list<std::pair<const char*, int64_t>>{
             {"BATCHES", problem_.batches},
             {"M", problem_.m},
             {"N", problem_.n},
             {"BATCH_IS_GROUP", job_.anchor().is<ir::Conv>()},
             {"RUNS", problem_.runs},
             {"RUN_LENGTH", problem_.run_length},
             {"RUN_PITCH", run_pitch_},
             {"PACK", problem_.elements_in_word()},
             {"PIECE", piece_},
             {"PIECE_WORDS", config_.piece_words},
             {"WIDTH", config_.width},
             {"TILE_M", config_.tile_m},
             {"VECTORS", config_.vectors},
             {"BLOCK_M", config_.block_m},
             {"BLOCK_N", config_.block_n},
             {"CHUNK_PIECES", config_.chunk_pieces},
             {"HAS_EDGE_ROWS", problem_.m % rows_at_a_time != 0},
             {"HAS_EDGE_COLUMNS", round_up(problem_.n, config_.width) % panel_width() != 0}}) {
      builder_.define(name, value);
    }
    builder_.define("Word", vector_name(sum_type));
    builder_.define("Words", vector_name(sum_type, config_.piece_words));
    builder_.define("Piece", vector_name(sum_type, piece_));
    builder_.define("Sum", vector_name(sum_type, config_.width));
    builder_.define("MULTIPLY_ADD(sum, word, words)",
                    problem_.is_integer
                        ? builder_.library().arithmetic("add_dot", sum_type, config_.width) + "(sum, word, words)"
                        : "((word) * (words) + (sum))");
  }

  void add_lhs_loader() {
    ir::Access lhs = product_.lhs;
    if (product_.window == nullptr) {
      const int64_t depth = round_up(problem_.run_length, piece_);
      lhs.view = padded(lhs.view, 0, depth, product_.zero_points.lhs);
      builder_.add_reader("read_lhs", lhs, lhs_coordinates(depth), piece_);
      builder_.include("lhs_matrix.cl");
      return;
    }
    const TensorType& picture = job_.operand_type(0);
    const DataType type = builder_.stored_type(lhs);
    const std::string fill = literal(product_.zero_points.lhs, type);
    const bool is_aligned = !target_.is_cpu() && !product_.run_is_line && problem_.run_length % piece_ == 0 &&
                            lhs.view.offset % piece_ == 0;
    define_window(builder_, *product_.window, picture.shape, job_.anchor().type.shape);
    builder_.define("CHANNELS", picture.shape.back());
    builder_.define("PICTURE_SIZE", picture.size());
    builder_.define("RUN_IS_LINE", static_cast<int>(product_.run_is_line));
    builder_.define("LHS", builder_.pointer(lhs));
    builder_.define("LHS_FILL", fill);
    builder_.define("LhsStored", stored_name(type));
    builder_.define("PieceMask", vector_name(DataType::i32, piece_));
    builder_.define("LOAD_PIECE(source)",
                    is_aligned ? builder_.library().memory("load_aligned", type, piece_) + "(source)"
                               : builder_.library().memory("load", type, piece_) + "(source, 1, PIECE, 0)");
    builder_.define("GATHER_PIECE", builder_.library().memory("gather", type, piece_));
    builder_.include("lhs_window.cl");
  }

  /// Constants are always packed. Anything else is packed in each run, where enough rows share the cost.
  bool should_pack() const {
    if (lowering_.storage(product_.rhs).is_constant() || problem_.is_integer || problem_.runs > 1) return true;
    const ir::View& view = product_.rhs.view;
    const std::vector<ir::Mode>& columns = view.axes.back().modes;
    const bool is_row_major = columns.empty() || columns.back().stride == 1;
    if (!target_.is_cpu()) return !is_row_major && problem_.m > 4 * config_.block_m && problem_.m >= 512;
    if (!is_row_major) return problem_.m > config_.tile_m;
    // Rows that are far apart compete for the same cache sets, and a partial vector would be assembled in the loop.
    const ir::Axis& depth = view.axes[view.axes.size() - 2];
    const bool is_compact = std::abs(depth.offset_of(depth.extent - 1)) <= 8192 && problem_.n % config_.tile_n() == 0;
    return !is_compact && problem_.m > 4 * int64_t{config_.tile_m};
  }

  /// Packs the right operand into panels, each [depth, panel width] in words, and returns it as [own batch..., depth,
  /// n].
  ir::Access pack_rhs() {
    const int64_t pack = problem_.elements_in_word();
    const int64_t panel = panel_width();
    const int64_t panels = ceil_div(problem_.n, panel);
    const int64_t words = problem_.runs * run_pitch_ / pack;
    ir::Access source = product_.rhs;
    source.view = padded(padded(source.view, 0, panels * panel, product_.zero_points.rhs), 1, run_pitch_,
                         product_.zero_points.rhs);
    Shape own_batch = source.view.shape();
    own_batch.resize(own_batch.size() - 3);

    // Each view keeps the batch axes of a dense tensor of its size, and has axes of its own behind them.
    const auto behind_batch = [&](int64_t size, const ir::Axes& axes) {
      ir::View view = ir::View::dense(with_last(own_batch, {size}));
      view.axes.pop_back();
      view.axes.insert(view.axes.end(), axes.begin(), axes.end());
      return view;
    };
    const int64_t size = panels * words * panel;
    const ir::View elements =
        behind_batch(size * pack, {{problem_.runs, {{problem_.runs, run_pitch_ * panel}}},
                                   {run_pitch_, {{run_pitch_ / pack, panel * pack}, {pack, 1}}},
                                   {panels * panel, {{panels, words * panel * pack}, {panel, pack}}}});
    const DataType type = problem_.is_integer ? DataType::i8 : lowering_.weight_type(source);
    const ir::Access packed =
        lowering_.add_packing(source, elements, element_count(own_batch) * size * pack, type, rhs_shift_);
    return {packed.storage,
            behind_batch(size, {{words, {{words, panel}}}, {panels * panel, {{panels, words * panel}, {panel, 1}}}})};
  }

  void add_rhs_loader() {
    ir::Access rhs = product_.rhs;
    if (should_pack()) {
      rhs = pack_rhs();
    } else {
      rhs.view.axes.erase(rhs.view.axes.end() - 3);
    }
    int64_t words = problem_.runs * run_pitch_ / problem_.elements_in_word();
    if (config_.loop == GemmLoop::local) words = round_up(words, config_.chunk_pieces * config_.piece_words);
    const int64_t columns = round_up(problem_.n, panel_width());
    const double fill = problem_.is_integer ? 0 : product_.zero_points.rhs;
    rhs.view = padded(padded(rhs.view, 0, columns, fill), 1, words, fill)
                   .broadcast(with_last(product_.batch_shape, {words, columns}));
    const Coordinates at{{"batch", problem_.batches}, {"word", words}, {"column", columns}};
    builder_.add_function(
        "Sum", "read_rhs", at,
        problem_.is_integer ? builder_.read_as(DataType::i32, rhs, at, config_.width)
                            : read_weights(builder_, rhs, at, config_.width, DataType::f32, product_.zero_points.rhs));
  }

  /// See gemm_tile.cl for the terms.
  void add_zero_points() {
    const int lhs_zero = product_.zero_points.lhs + lhs_shift_;
    builder_.define("LHS_SIGN_BITS", lhs_shift_ != 0 ? "0x80808080" : "0");
    builder_.define("LHS_ZERO", lhs_zero);
    builder_.define("RHS_ZERO", problem_.is_integer ? product_.zero_points.rhs + rhs_shift_ : 0);
    if (lhs_zero == 0) return;

    // [own batch..., n, runs, run_length]: weights usually have their depth side by side.
    const int64_t depth = problem_.runs * problem_.run_length;
    ir::Access columns = product_.rhs;
    ir::Axes& axes = columns.view.axes;
    std::rotate(axes.end() - 3, axes.end() - 1, axes.end());
    ir::Access sums = lowering_.add_sums(columns);
    sums.view.axes.resize(axes.size() - 2);
    sums.view = sums.view.broadcast(with_last(product_.batch_shape, {problem_.n}));
    builder_.add_reader("read_column_sums", sums, {{"batch", problem_.batches}, {"column", problem_.n}}, config_.width);
    builder_.define("COLUMN_SUM_OF_ZEROS", static_cast<int32_t>(depth * product_.zero_points.rhs));
  }

  void define_register_loop() {
    const bool on_cpu = target_.is_cpu();
    const int64_t pieces = problem_.runs * ceil_div(problem_.run_length, piece_);
    const bool unrolls_epilogue = !on_cpu || has_short_epilogue(job_);
    builder_.define_unroll("FINISH_UNROLL", unrolls_epilogue);
    builder_.define("FINISH_ROWS", unrolls_epilogue ? config_.tile_m : 1);
    builder_.define_unroll("STAGE_ROW_UNROLL", !on_cpu);
    builder_.define("STAGE_PIECE_UNROLL", !on_cpu || (pieces <= 18 && pieces == config_.chunk_pieces) ? "UNROLL" : "");
    builder_.define("DEPTH_UNROLL", on_cpu ? "_Pragma(\"unroll 2\")" : "UNROLL");

    const std::optional<std::vector<ir::Axes>> parts =
        product_.window == nullptr ? product_.lhs.view.partition({problem_.batches, problem_.m, problem_.run_length})
                                   : std::nullopt;
    const auto is_strided = [](const ir::Axes& axes) {
      return axes.empty() || (axes.size() == 1 && axes[0].modes.size() == 1);
    };
    const auto stride = [](const ir::Axes& axes) { return axes.empty() ? 1 : axes[0].modes[0].stride; };
    const bool is_direct = on_cpu && parts && builder_.stored_type(product_.lhs) == DataType::f32 &&
                           is_strided((*parts)[1]) && is_strided((*parts)[2]) && stride((*parts)[2]) == 1;
    builder_.define("STAGES_LHS", static_cast<int>(!is_direct));
    if (!is_direct) return;
    const Coordinates at = lhs_coordinates(problem_.run_length);
    builder_.define("LHS_ROW_STRIDE", stride((*parts)[1]));
    builder_.add_function(
        "__global const float*", "lhs_address", at,
        fmt::format("{} + {}", builder_.pointer(product_.lhs), address_vector(product_.lhs.view, at, 1).offset));
  }

  Lowering& lowering_;
  const Target& target_;
  const Job& job_;
  KernelBuilder builder_;
  Product product_;
  GemmProblem& problem_;
  GemmConfig config_;
  /// What moves each side's integers into the range that the dot product takes.
  int lhs_shift_ = 0;
  int rhs_shift_ = 0;
  int piece_ = 0;
  int64_t run_pitch_ = 0;
};

}  // namespace

Kernel generate_gemm(Lowering& lowering, const Job& job) {
  return GemmGenerator(lowering, job).run();
}

}  // namespace fusecl::kernels
