#include "kernels/gemm/gemm.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "kernels/addressing.h"
#include "kernels/gemm/narrow.h"
#include "kernels/gemm/parts.h"
#include "kernels/gemm/rhs.h"
#include "kernels/gemm/winograd.h"
#include "kernels/gemm/words.h"
#include "kernels/generators.h"
#include "kernels/nvidia/matrix_config.h"
#include "kernels/nvidia/matrix_loop.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::kernels {
namespace {

std::string kind_of(const Product& product, const GemmConfig& config) {
  if (product.is_narrow) return "gemm_narrow";
  return product.is_winograd ? "gemm_winograd" : std::string(to_string(config.loop));
}

class GemmGenerator {
 public:
  GemmGenerator(Lowering& lowering, KernelBuilder& builder, const Job& job, Product product, const GemmConfig& config,
                GemmSink sink)
      : lowering_(lowering),
        target_(lowering.target()),
        job_(job),
        builder_(builder),
        product_(std::move(product)),
        problem_(product_.problem),
        config_(config),
        rows_(sink == GemmSink::scratch ? config.block_m : problem_.m),
        lhs_row_stride_(find_lhs_row_stride()) {
    if (lhs_row_stride_ && problem_.is_integer) widen_pieces();
    piece_ = config_.piece_words * problem_.elements_in_word();
    // The matrix units take left bytes of either sign.
    if (config_.loop == GemmLoop::matrix) product_.lhs_shift = 0;
  }

  void run() && {
    define_sizes();
    add_lhs_loader();
    add_zero_points();
    if (config_.loop != GemmLoop::matrix && !product_.is_narrow) add_rhs_loader(lowering_, builder_, product_, config_);
    builder_.include("gemm_tile.cl");
    if (config_.loop == GemmLoop::matrix) return nvidia::add_matrix_loop(lowering_, builder_, product_, config_);
    if (product_.is_narrow) {
      describe_work(define_narrow_loop(lowering_, builder_, product_, config_));
    } else if (config_.loop == GemmLoop::registers) {
      product_.is_winograd ? define_winograd_loop(builder_, job_, problem_, config_) : define_register_loop();
      builder_.define("DEPTH_UNROLL", target_.is_cpu() ? "_Pragma(\"unroll 2\")" : "UNROLL");
      builder_.include("gemm_multiply.cl");
    }
    builder_.include(kind_of(product_, config_) + ".cl");
  }

 private:
  /// Bytes that lie in whole words need not each take a lane, so a piece can be as wide as a vector.
  void widen_pieces() {
    while (config_.piece_words < target_.vector_width() && config_.chunk_pieces > 1) {
      config_.piece_words *= 2;
      config_.chunk_pieces = ceil_div(config_.chunk_pieces, 2);
    }
  }

  Coordinates lhs_coordinates(int64_t depth) const {
    return {{"batch", problem_.batches}, {"m", problem_.m}, {"k", depth}};
  }

  /// The rows whose epilogue is written out. A CPU loops over a long one, which would take seconds to compile.
  int finish_rows() const {
    if (config_.loop == GemmLoop::local) return 4;
    if (config_.loop == GemmLoop::matrix) return 2;
    return target_.is_cpu() && (!has_short_epilogue(job_) || problem_.is_integer) ? 1 : config_.tile_m;
  }

  /// Whether the result's rows are those of the product, and so can be cut into bands.
  bool has_bands() const {
    return target_.is_cpu() && (problem_.batches == 1 || job_.anchor().is<ir::Conv>()) && problem_.m > config_.tile_m;
  }

  void describe_work(double loop_cycles) {
    Rows rows;
    if (has_bands()) {
      const ir::Window* window = product_.window;
      rows = rows_of(job_, problem_.batches * problem_.n,
                     window == nullptr ? reach_in_step(job_.operand(0).view, job_.result_type().size())
                                       : reach_of_window(job_, *window));
      rows.tile = config_.tile_m;
      // See lhs_window.cl: a piece is loaded whole, even from the padding beside a line.
      const int64_t cells = window == nullptr ? 0 : window->back().pad_before + window->back().pad_after;
      rows.overreach_bytes = (cells * job_.operand_type(0).shape.back() + piece_) * static_cast<int64_t>(sizeof(float));
    }
    const auto vectors = static_cast<double>(problem_.batches * problem_.m * ceil_div(problem_.n, config_.width));
    builder_.describe_work(loop_cycles + vectors * vector_operations(job_) / 2, std::move(rows));
  }

  void define_sizes() {
    const DataType sum_type = job_.anchor().type.data_type;
    const int64_t rows_at_a_time = config_.loop == GemmLoop::registers ? config_.tile_m : config_.block_m;
    const bool has_edge_rows = rows_ % rows_at_a_time != 0;
    builder_.define({{"BATCHES", problem_.batches},
                     {"M", rows_},
                     {"N", problem_.n},
                     {"BATCH_IS_GROUP", job_.anchor().is<ir::Conv>() && problem_.batches > 1},
                     {"RUNS", problem_.runs},
                     {"RUN_LENGTH", problem_.run_length},
                     {"RUN_PITCH", product_.is_narrow ? round_up(problem_.run_length, piece_)
                                                      : run_pitch(target_, problem_, config_)},
                     {"PACK", problem_.elements_in_word()},
                     {"PIECE", piece_},
                     {"PIECE_WORDS", config_.piece_words},
                     {"WIDTH", config_.width},
                     {"TILE_M", config_.tile_m},
                     {"VECTORS", config_.vectors},
                     {"BLOCK_M", config_.block_m},
                     {"BLOCK_N", config_.block_n},
                     {"CHUNK_PIECES", config_.chunk_pieces},
                     {"ROWS_OVERHANG", has_edge_rows && config_.loop != GemmLoop::registers},
                     {"ROWS_OVERLAP", (has_edge_rows || has_bands()) && config_.loop == GemmLoop::registers},
                     {"CLAMPS_EDGES", config_.loop == GemmLoop::matrix},
                     {"FINISH_ROWS", finish_rows()},
                     {"HAS_EDGE_COLUMNS", round_up(problem_.n, config_.width) % panel_width(config_) != 0}});
    const DataType word_type = target_.sums_in_half ? DataType::f16 : register_type(sum_type);
    builder_.define("Word", stored_name(word_type));
    builder_.define("Words", stored_name(word_type, config_.piece_words));
    builder_.define("Piece", vector_name(sum_type, lhs_row_stride_ ? config_.piece_words : piece_));
    builder_.define("Sum", stored_name(word_type, config_.width));
    builder_.define("WideSum", vector_name(sum_type, config_.width));
    builder_.define("MULTIPLY_ADD(sum, word, words)",
                    problem_.is_integer
                        ? builder_.library().arithmetic("add_dot", sum_type, config_.width) + "(sum, word, words)"
                        : "((word) * (words) + (sum))");
  }

  void add_lhs_loader() {
    ir::Access lhs = product_.lhs;
    if (lhs_row_stride_ && problem_.is_integer) {
      lhs = lhs_words();
      const int64_t depth = round_up(problem_.run_length / 4, config_.piece_words);
      lhs.view = padded(lhs.view, 0, depth, 0);
      builder_.add_function("Piece", "read_lhs_words", lhs_coordinates(depth),
                            builder_.read_as(DataType::i32, lhs, lhs_coordinates(depth), config_.piece_words));
      builder_.define("read_lhs(o, batch, m, k)", "read_lhs_words(o, batch, m, (k) >> 2)");
      builder_.define("PIECE_IS_WORDS", 1);
      builder_.include("lhs_matrix.cl");
      return;
    }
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
    if (product_.is_winograd) {
      define_winograd_patches(builder_, job_);
    } else {
      define_window(builder_, *product_.window, picture.shape, job_.anchor().type.shape);
    }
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

  /// See gemm_tile.cl for the terms.
  void add_zero_points() {
    const int lhs_zero = product_.zero_points.lhs + product_.lhs_shift;
    builder_.define("LHS_SIGN_BITS", product_.lhs_shift != 0 ? "0x80808080" : "0");
    builder_.define("LHS_ZERO", lhs_zero);
    const int rhs_zero = problem_.is_integer ? product_.zero_points.rhs + product_.rhs_shift : 0;
    const bool has_row_terms = config_.loop == GemmLoop::registers && sums_rows_apart(problem_, config_);
    builder_.define({{"RHS_ZERO", has_row_terms ? 0 : rhs_zero}, {"ROW_SUM_FACTOR", has_row_terms ? -rhs_zero : 0}});
    if (lhs_zero != 0 && problem_.is_flat) {
      builder_.define("ROW_OF_ONES", 1);
      builder_.define("COLUMN_SUM_OF_ZEROS", static_cast<int32_t>(run_pitch(target_, problem_, config_) * rhs_zero));
      return;
    }
    if (lhs_zero == 0 || words_in_place(lowering_, product_, config_) || packs_words(lowering_, product_)) return;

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
    add_epilogue_prefetch(builder_, job_, problem_.n);
    if (on_cpu) describe_work(cpu_cycles(problem_, config_));
    builder_.define_unroll("FINISH_UNROLL", vector_operations(job_) * config_.tile_m <= 400);
    const GemmConfig in_bands = has_bands() ? with_largest_blocks(problem_, config_) : config_;
    builder_.define({{"BAND_BLOCK_M", in_bands.block_m}, {"BAND_BLOCK_N", in_bands.block_n}});
    const int64_t pieces = config_.pieces(problem_);
    builder_.define_unroll("STAGE_ROW_UNROLL", !on_cpu);
    builder_.define("STAGE_PIECE_UNROLL", !on_cpu || (pieces <= 36 && pieces == config_.chunk_pieces) ? "UNROLL" : "");
    const int64_t in_step = std::gcd(config_.chunk_pieces, pieces / problem_.runs);
    builder_.define("STRETCH", in_step <= 8 ? in_step : std::gcd(in_step, 8));

    const bool is_direct =
        lhs_row_stride_ &&
        (problem_.is_integer ? product_.lhs_shift == 0 : builder_.stored_type(product_.lhs) == DataType::f32);
    builder_.define("STAGES_LHS", static_cast<int>(!is_direct));
    builder_.define("READS_WINDOWS_IN_PLACE",
                    static_cast<int>(on_cpu && product_.run_is_line && pieces == config_.chunk_pieces &&
                                     builder_.stored_type(product_.lhs) == DataType::f32));
    builder_.define("LHS_SPACE", is_direct ? "__global" : "__private");
    builder_.define("ROW_PITCH", is_direct ? *lhs_row_stride_ : config_.chunk_pieces * config_.piece_words);
    if (!is_direct) return;
    const Coordinates at = lhs_coordinates(problem_.run_length / problem_.elements_in_word());
    const ir::Access words = lhs_words();
    builder_.add_function("__global const Word*", "lhs_address", at,
                          fmt::format("(__global const Word*){} + {}", builder_.pointer(product_.lhs),
                                      address_vector(words.view, at, 1).offset));
  }

  /// On a CPU, if the left operand is a matrix whose rows are whole words side by side: the words between its rows.
  std::optional<int64_t> find_lhs_row_stride() const {
    if (!target_.is_cpu() || product_.window != nullptr) return std::nullopt;
    const std::optional<std::vector<ir::Axes>> parts =
        product_.lhs.view.partition({problem_.batches, problem_.m, problem_.run_length});
    const auto is_strided = [](const ir::Axes& axes) {
      return axes.empty() || (axes.size() == 1 && axes[0].modes.size() == 1);
    };
    const auto stride = [](const ir::Axes& axes) { return axes.empty() ? 0 : axes[0].modes[0].stride; };
    if (!parts || !is_strided((*parts)[1]) || !is_strided((*parts)[2]) ||
        (problem_.run_length > 1 && stride((*parts)[2]) != 1))
      return std::nullopt;
    const int64_t pack = problem_.elements_in_word();
    const bool has_whole_words = problem_.run_length % pack == 0 && stride((*parts)[1]) % pack == 0 &&
                                 product_.lhs.view.offset % pack == 0 && (pack == 1 || problem_.batches == 1);
    return has_whole_words ? std::optional(stride((*parts)[1]) / pack) : std::nullopt;
  }

  /// Such a left operand, counted in words.
  ir::Access lhs_words() const {
    if (!problem_.is_integer) return product_.lhs;
    const int64_t words = problem_.run_length / 4;
    return {
        product_.lhs.storage,
        {{{problem_.m, {{problem_.m, lhs_row_stride_.value()}}}, {words, {{words, 1}}}}, product_.lhs.view.offset / 4}};
  }

  Lowering& lowering_;
  const Target& target_;
  const Job& job_;
  KernelBuilder& builder_;
  Product product_;
  GemmProblem& problem_;
  GemmConfig config_;
  int64_t rows_;
  int piece_ = 0;
  std::optional<int64_t> lhs_row_stride_;
};

}  // namespace

void add_gemm_loop(Lowering& lowering, KernelBuilder& builder, const Job& job, const Product& product,
                   const GemmConfig& config, GemmSink sink) {
  builder.define("STORES_IN_SCRATCH", static_cast<int>(sink == GemmSink::scratch));
  if (sink == GemmSink::result && !lowering.target().is_cpu()) {
    builder.define("PRODUCT_ROW(o, m)", "(ROWS_OVERHANG ? min((Index)(m), (Index)(M - 1)) : (m))");
    builder.define("IS_PRODUCT_ROW(o, m)", "(!ROWS_OVERHANG || (m) < M)");
  }
  GemmGenerator(lowering, builder, job, product, config, sink).run();
}

Kernel generate_gemm(Lowering& lowering, const Job& job) {
  const Product product = describe_product(job, lowering);
  const GemmProblem& problem = product.problem;
  GemmConfig config = choose_gemm_config(lowering.target(), problem);
  if (product.is_winograd) config = with_winograd_blocks(lowering.target(), problem, config);
  const int64_t blocks = config.blocks(problem);
  KernelBuilder builder = lowering.builder();
  ir::Access sums;
  if (config.parts > 1) {
    sums = add_part_stores(lowering, builder, problem, config);
  } else {
    add_epilogue(builder, job, problem.n, config.width);
  }
  add_gemm_loop(lowering, builder, job, product, config, GemmSink::result);
  const int64_t tiles = config.loop == GemmLoop::registers ? ceil_div(blocks, config.group_size) : blocks;
  KernelBuilder::Launch launch{tiles, config.group_size, config.scratch_bytes(problem)};
  if (config.loop == GemmLoop::matrix)
    launch.placement = nvidia::estimate(lowering.target(), problem, config).placement;
  // A rate counts the multiplications of the convolution as written, however few are made.
  const double flops =
      product.is_winograd ? 18 * static_cast<double>(job.anchor().type.size() * problem.run_length) : problem.flops();
  Kernel kernel = std::move(builder).finish(kind_of(product, config), launch, flops);
  if (config.parts == 1) return kernel;
  lowering.add_step(std::move(kernel), false);
  return generate_sum_of_parts(lowering.builder(), job, sums, config.parts);
}

}  // namespace fusecl::kernels
