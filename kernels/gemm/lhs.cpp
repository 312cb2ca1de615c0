#include "kernels/gemm/lhs.h"

#include "kernels/gemm/winograd.h"
#include "kernels/window.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

Coordinates lhs_coordinates(const GemmProblem& problem, int64_t depth) {
  return {{"batch", problem.batches}, {"m", problem.m}, {"k", depth}};
}

/// A left operand that has a row stride, counted in words.
ir::Access lhs_words(const Target& target, const Product& product) {
  const GemmProblem& problem = product.problem;
  if (!problem.is_integer) return product.lhs;
  const int64_t words = problem.run_length / 4;
  const ir::Axes axes{{problem.m, {{problem.m, lhs_row_stride(target, product).value()}}}, {words, {{words, 1}}}};
  return {product.lhs.storage, {axes, product.lhs.view.offset / 4}};
}

void add_word_loader(KernelBuilder& builder, const Product& product, int piece_words) {
  const int64_t depth = round_up(product.problem.run_length / 4, piece_words);
  const Coordinates at = lhs_coordinates(product.problem, depth);
  ir::Access words = lhs_words(builder.target(), product);
  words.view = words.view.grown(0, depth, 0);
  builder.add_function("Piece", "read_lhs_words", at, builder.read_as(DataType::i32, words, at, piece_words));
  builder.define("read_lhs(o, batch, m, k)", "read_lhs_words(o, batch, m, (k) >> 2)");
  builder.define("PIECE_IS_WORDS", 1);
  builder.include("lhs_matrix.cl");
}

void add_matrix_loader(KernelBuilder& builder, const Product& product, int piece) {
  const int64_t depth = round_up(product.problem.run_length, piece);
  const ir::Access lhs{product.lhs.storage, product.lhs.view.grown(0, depth, product.zero_points.lhs)};
  builder.add_reader("read_lhs", lhs, lhs_coordinates(product.problem, depth), piece);
  builder.include("lhs_matrix.cl");
}

void add_window_loader(KernelBuilder& builder, const Job& job, const Product& product, int piece) {
  const TensorType& picture = job.operand_type(0);
  const DataType type = builder.stored_type(product.lhs);
  const bool is_aligned = !builder.target().is_cpu() && !product.run_is_line &&
                          product.problem.run_length % piece == 0 && product.lhs.view.offset % piece == 0;
  if (product.is_winograd) {
    define_winograd_patches(builder, job);
  } else {
    define_window(builder, *product.window, picture.shape, job.anchor().type.shape);
  }
  builder.define(
      {{"CHANNELS", picture.shape.back()}, {"PICTURE_SIZE", picture.size()}, {"RUN_IS_LINE", product.run_is_line}});
  builder.define("LHS", builder.pointer(product.lhs));
  builder.define("LHS_FILL", literal(product.zero_points.lhs, type));
  builder.define("LhsStored", stored_name(type));
  builder.define("PieceMask", vector_name(DataType::i32, piece));
  builder.define("LOAD_PIECE(source)", is_aligned
                                           ? builder.library().memory("load_aligned", type, piece) + "(source)"
                                           : builder.library().memory("load", type, piece) + "(source, 1, PIECE, 0)");
  builder.define("GATHER_PIECE", builder.library().memory("gather", type, piece));
  builder.include("lhs_window.cl");
}

}  // namespace

std::optional<int64_t> lhs_row_stride(const Target& target, const Product& product) {
  if (!target.is_cpu() || product.window != nullptr) return std::nullopt;
  const GemmProblem& problem = product.problem;
  const std::optional<std::vector<ir::Axes>> parts =
      product.lhs.view.partition({problem.batches, problem.m, problem.run_length});
  const auto is_strided = [](const ir::Axes& axes) {
    return axes.empty() || (axes.size() == 1 && axes[0].modes.size() == 1);
  };
  const auto stride = [](const ir::Axes& axes) { return axes.empty() ? 0 : axes[0].modes[0].stride; };
  if (!parts || !is_strided((*parts)[1]) || !is_strided((*parts)[2]) ||
      (problem.run_length > 1 && stride((*parts)[2]) != 1))
    return std::nullopt;
  const int64_t pack = problem.elements_in_word();
  const bool has_whole_words = problem.run_length % pack == 0 && stride((*parts)[1]) % pack == 0 &&
                               product.lhs.view.offset % pack == 0 && (pack == 1 || problem.batches == 1);
  return has_whole_words ? std::optional(stride((*parts)[1]) / pack) : std::nullopt;
}

void add_lhs_address(KernelBuilder& builder, const Product& product) {
  const GemmProblem& problem = product.problem;
  builder.add_locator_as(register_type(builder.stored_type(product.lhs)), "lhs_address",
                         lhs_words(builder.target(), product),
                         lhs_coordinates(problem, problem.run_length / problem.elements_in_word()));
}

void add_lhs_loader(KernelBuilder& builder, const Job& job, const Product& product, const GemmConfig& config) {
  const int piece = config.piece_words * product.problem.elements_in_word();
  if (product.window != nullptr) {
    add_window_loader(builder, job, product, piece);
  } else if (product.problem.is_integer && lhs_row_stride(builder.target(), product)) {
    add_word_loader(builder, product, config.piece_words);
  } else {
    add_matrix_loader(builder, product, piece);
  }
}

}  // namespace fusecl::kernels
