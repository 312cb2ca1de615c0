#include "kernels/gemm/gemm.h"

#include <numeric>

#include "kernels/gemm/lhs.h"
#include "kernels/gemm/narrow.h"
#include "kernels/gemm/parts.h"
#include "kernels/gemm/rhs.h"
#include "kernels/gemm/winograd.h"
#include "kernels/gemm/zero_points.h"
#include "kernels/nvidia/matrix_config.h"
#include "kernels/nvidia/matrix_loop.h"
#include "utils/math.h"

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
        lhs_row_stride_(lhs_row_stride(target_, product_)) {
    if (lhs_row_stride_ && problem_.is_integer) widen_pieces();
    piece_ = config_.piece_words * problem_.elements_in_word();
    // The matrix units take left bytes of either sign.
    if (config_.loop == GemmLoop::matrix) product_.lhs_shift = 0;
  }

  void run() && {
    define_sizes();
    add_lhs_loader(builder_, job_, product_, config_);
    add_zero_points(lowering_, builder_, product_, config_);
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

  int64_t rows_at_a_time() const {
    if (config_.loop == GemmLoop::matrix) return nvidia::crew_rows(config_);
    return config_.loop == GemmLoop::registers ? config_.tile_m : config_.block_m;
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
    const bool has_edge_rows = rows_ % rows_at_a_time() != 0;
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
    if (is_direct) add_lhs_address(builder_, product_);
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
