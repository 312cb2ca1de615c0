// One generator for each kind of loop. Each defines the macros of its files in kernels/cl/, and sizes the launch.
#pragma once

#include "kernels/expression.h"

namespace fusecl::kernels {

/// A group without an anchor, or a copy.
Kernel generate_elementwise(KernelBuilder builder, const Job& job);
/// The same in squares, if this is a CPU and an operand runs across the result's memory.
std::optional<Kernel> generate_transpose(KernelBuilder builder, const Job& job);
Kernel generate_gather(KernelBuilder builder, const Job& job);
Kernel generate_resample(KernelBuilder builder, const Job& job);
/// A pool, or a depthwise convolution whose `weights` are [taps, outputs].
Kernel generate_window(KernelBuilder builder, const Job& job, const ir::Access& weights = {});
/// A group of reductions along the same lines.
Kernel generate_rows(KernelBuilder builder, const Job& job);
Kernel generate_running_sum(KernelBuilder builder, const Job& job);
Kernel generate_top_k(KernelBuilder builder, const Job& job);
Kernel generate_attention(KernelBuilder builder, const Job& job);

/// The lanes to use along `columns` columns.
int width_along(const Target& target, int64_t columns);

/// Adds square.cl, for `width` vectors of `width` elements.
void add_square(KernelBuilder& builder, DataType type, int width);

/// A grid for sweep.cl.
struct Sweep {
  int64_t rows = 1;
  int64_t columns = 1;
  int width = 1;
  /// A rough count of the vector operations in one visit.
  double visit_cost = 4;
  /// The rows of its bands, each a whole number of the grid's rows or, if the grid has only one, a vector.
  Rows band_rows{};
  /// Whether neighbouring rows read much the same, so that they had best be visited together.
  bool rows_share_reads = false;
};

/// Adds sweep.cl behind a `visit` function, and finishes the kernel.
Kernel finish_sweep(KernelBuilder builder, std::string kind, const Sweep& sweep, double flops);

/// An expression for a vector of `weights` less their zero point, in the register type of `sum_type`.
std::string read_weights(KernelBuilder& builder, const ir::Access& weights, const Coordinates& at, int width,
                         DataType sum_type, int32_t zero_point);

/// Defines the IN_*, OUT_*, SIZE_*, STRIDE_*, DILATION_* and PAD_* macros for Z, Y and X.
void define_window(KernelBuilder& builder, const ir::Window& window, const Shape& input, const Shape& output);

}  // namespace fusecl::kernels
