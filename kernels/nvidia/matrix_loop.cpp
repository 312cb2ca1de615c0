#include "kernels/nvidia/matrix_loop.h"

#include <fmt/format.h>

#include "kernels/addressing.h"
#include "kernels/nvidia/chain.h"
#include "kernels/nvidia/instructions.h"
#include "kernels/nvidia/matrix_config.h"
#include "kernels/sweep.h"
#include "kernels/weights.h"
#include "utils/math.h"
#include "utils/shape.h"

namespace fusecl::kernels::nvidia {
namespace {

static_assert(kChainGroupSize == 2 * kTeamSize, "nvidia_panel.cl takes the barriers that a second body would");

MatrixFormat format_of(const Lowering& lowering, const Product& product) {
  if (product.problem.is_integer) return MatrixFormat::int8;
  // What is stored as f32 may be past half's range.
  if (lowering.storage(product.lhs).data_type == DataType::f16 && lowering.weight_type(product.rhs) != DataType::f32)
    return MatrixFormat::f16;
  return lowering.target().precision == Precision::f32 ? MatrixFormat::f32 : MatrixFormat::tf32;
}

Coordinates matrix_coordinates(const GemmProblem& problem) {
  return {{"batch", problem.batches}, {"m", problem.m}, {"k", problem.run_length}};
}

/// Whether each line of a window starts at a multiple of `count` elements, and lies in the picture whole or not at all.
bool has_aligned_lines(const Product& product, int count) {
  const Shape picture = product.lhs.view.shape();
  const ir::WindowAxis& along_x = product.window->back();
  const auto is_aligned = [&](int64_t cells) { return cells * picture.back() % count == 0; };
  return along_x.pad_before == 0 && along_x.pad_after == 0 && is_aligned(along_x.stride) &&
         is_aligned(picture.end()[-2]) && product.lhs.view.offset % count == 0;
}

/// Whether each `piece` of the left operand lies together, from a multiple of `count` elements on.
bool has_aligned_pieces(const Product& product, int piece, int count) {
  if (product.run_is_line) return has_aligned_lines(product, count);
  if (product.problem.run_length % count != 0) return false;
  if (product.window != nullptr) return product.lhs.view.offset % count == 0;
  const auto& modes = product.lhs.view.axes.back().modes;
  if (count < piece && (modes.size() != 1 || modes[0].stride != 1)) return false;
  const Addressing address = address_vector(product.lhs.view, matrix_coordinates(product.problem), count);
  return (count == 1 || address.is_aligned) && address.condition.empty() && address.tail == 0;
}

int bytes_in_copy(const Lowering& lowering, const Product& product) {
  const DataType stored = lowering.storage(product.lhs).data_type;
  const bool is_widened = stored == DataType::f16 && product.problem.matrix_format != MatrixFormat::f16;
  const auto size = static_cast<int>(size_of(stored));
  for (int bytes = 16; bytes >= 4 && !is_widened; bytes /= 2) {
    if (has_aligned_pieces(product, 16 / size, bytes / size)) return bytes;
  }
  return 0;
}

class MatrixLoop {
 public:
  MatrixLoop(Lowering& lowering, const Product& product, const GemmConfig& config)
      : lowering_(lowering),
        target_(lowering.target()),
        product_(product),
        problem_(product.problem),
        config_(config),
        format_(problem_.matrix_format) {}

  void add_to(KernelBuilder& builder) const {
    add_layout(builder);
    add_packed_rhs(builder);
    if (problem_.has_plain_lhs()) add_lhs_addresses(builder);
    builder.define("CREW_SIZE", has_panel(config_) ? kTeamSize : config_.group_size);
    builder.define("CREW_ROWS", crew_rows(config_));
    builder.define("STAGES", config_.stages);
    builder.define("PARTS", config_.parts);
    builder.define("OVERLAPS", static_cast<int>(overlaps_products(target_, problem_, config_)));
    builder.define("HAS_CONSTANT_RHS", static_cast<int>(problem_.has_constant_rhs));
    builder.define("RHS_IS_PASSING", static_cast<int>(has_passing_rhs()));
    builder.define("LHS_COPY_BYTES", problem_.lhs_copy_bytes);
    builder.define("LHS_IN_REGISTERS", static_cast<int>(has_lhs_in_registers(target_, problem_)));
    builder.define("LHS_PADDING", fmt::format("{:#x}u", static_cast<uint8_t>(product_.zero_points.lhs) * 0x01010101U));
    const Instruction instruction{.units = target_.device.matrix_units,
                                  .format = format_,
                                  .has_unsigned_lhs = lowering_.storage(product_.lhs).data_type == DataType::u8,
                                  .has_lhs_in_registers = has_lhs_in_registers(target_, problem_),
                                  .columns = 4 * config_.tile_n()};
    define_multiply(builder, "MMA", instruction);
    add_instructions(builder, instruction);
    builder.await_operands_in_body();
    for (const char* file : {"nvidia_feed.cl", "nvidia_multiply.cl", "nvidia_sums.cl"}) builder.include(file);
    builder.include(has_panel(config_) ? "nvidia_panel.cl" : "nvidia_gemm.cl");
  }

 private:
  /// Weights that all blocks read at about the same time are not needed again in this run. Those of a large model would
  /// push the kernels' own code out of the cache, and a layer takes microseconds to fetch that from memory. The
  /// instruction has run on Hopper alone.
  bool has_passing_rhs() const {
    return problem_.has_constant_rhs && config_.blocks(problem_) <= 2 * int64_t{target_.device.compute_units} &&
           target_.device.matrix_units == MatrixUnits::wgmma;
  }

  void add_layout(KernelBuilder& builder) const {
    builder.define("FORMAT", static_cast<int>(format_));
    builder.define("PLANES", planes_of(format_));
    builder.define("CHUNKS", chunks_of(problem_, config_));
    for (const char* file : {"nvidia_split.cl", "nvidia_formats.cl", "nvidia_layout.cl"}) builder.include(file);
  }

  void add_lhs_addresses(KernelBuilder& builder) const {
    constexpr std::string_view kAddress = "lhs_piece_address(o, row, run, position)";
    if (product_.window != nullptr) {
      builder.define(kAddress, "(LHS + piece_offset(row, run, position))");
      return;
    }
    builder.add_locator("lhs_address", product_.lhs, matrix_coordinates(problem_));
    builder.define(kAddress, "lhs_address(o, (row).batch, (row).m, position)");
    builder.define("is_padding(row, run)", "false");
  }

  void add_packed_rhs(KernelBuilder& builder) const {
    const Shape own_batch = product_.rhs_batch_shape();
    const int64_t chunks = ceil_div(problem_.n, config_.block_n) * chunks_of(problem_, config_);
    const int64_t words = chunks * planes_of(format_) * config_.block_n * kLineBytes / 4;
    ir::Access packed = pack_rhs(element_count(own_batch), chunks, words);
    packed.view = ir::View::dense(with_last(own_batch, {words})).broadcast(with_last(product_.batch_shape, {words}));
    builder.add_locator("packed_rhs", packed, {{"batch", problem_.batches}, {"word", words}});
  }

  /// `chunks` and `words` are those of one batch.
  ir::Access pack_rhs(int64_t batches, int64_t chunks, int64_t words) const {
    const bool is_constant = problem_.has_constant_rhs;
    ir::Access packed = lowering_.add_storage(DataType::i32, {batches * words}, is_constant);
    const DataType type = problem_.is_integer ? DataType::i32 : DataType::f32;
    const int piece = config_.piece_words * problem_.elements_in_word();

    KernelBuilder builder = lowering_.builder();
    builder.define("N", problem_.n);
    builder.define("RUNS", problem_.runs);
    builder.define("RUN_LENGTH", problem_.run_length);
    builder.define("PIECE", piece);
    builder.define("BLOCK_N", config_.block_n);
    builder.define("WIDTH", config_.width);
    builder.define("Word", vector_name(type));
    builder.define("Piece", vector_name(type, piece));
    // Integers keep their zero point, moved into the signed range, and floats lose theirs.
    builder.define("PADDING", problem_.is_integer ? product_.zero_points.rhs + product_.rhs_shift : 0);
    const Coordinates at{
        {"batch", batches}, {"run", problem_.runs}, {"position", problem_.run_length}, {"n", problem_.n}};
    builder.add_function("Word", "read_element", at,
                         read_weights(builder, product_.rhs, at, 1, type,
                                      problem_.is_integer ? -product_.rhs_shift : product_.zero_points.rhs));
    builder.add_writer("store_packed", packed, {{"word", batches * words}}, 4);
    add_layout(builder);
    builder.include("nvidia_pack.cl");
    builder.append("#undef WIDTH\n");
    lowering_.add_step(finish_sweep(std::move(builder), "pack", {batches * chunks, 8 * config_.block_n}, 0),
                       is_constant);
    return packed;
  }

  Lowering& lowering_;
  const Target& target_;
  const Product& product_;
  const GemmProblem& problem_;
  const GemmConfig& config_;
  MatrixFormat format_;
};

}  // namespace

void describe_for_matrix_units(const Lowering& lowering, Product& product) {
  GemmProblem& problem = product.problem;
  problem.matrix_format = format_of(lowering, product);
  problem.lhs_copy_bytes = bytes_in_copy(lowering, product);
  problem.has_constant_rhs = lowering.storage(product.rhs).is_constant();
}

void add_matrix_loop(Lowering& lowering, KernelBuilder& builder, const Product& product, const GemmConfig& config) {
  MatrixLoop(lowering, product, config).add_to(builder);
}

}  // namespace fusecl::kernels::nvidia
