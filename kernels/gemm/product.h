// Matmuls and convolutions in the one form that the GEMM loops take.
#pragma once

#include "kernels/gemm/config.h"
#include "kernels/lowering.h"

namespace fusecl::kernels {

/// A matmul or a convolution, brought into one form.
struct Product {
  GemmProblem problem;
  ir::ZeroPoints zero_points;
  /// [batch..., m..., depth], or the picture if `window` is set.
  ir::Access lhs;
  const ir::Window* window = nullptr;
  /// A CPU's two alternatives to gemm_register.cl. With the first, the rows are the patches of gemm_winograd.cl, and
  /// `rhs` still has the convolution's 9 runs.
  bool is_winograd = false;
  bool is_narrow = false;
  bool run_is_line = false;
  /// [own batch..., runs, run_length, n], where the own batch axes broadcast to `batch_shape`.
  ir::Access rhs;
  Shape batch_shape;
  /// What moves each side's integers into the range that the dot product takes.
  int lhs_shift = 0;
  int rhs_shift = 0;

  Shape rhs_batch_shape() const {
    const Shape shape = rhs.view.shape();
    return {shape.begin(), shape.end() - 3};
  }
};

Product describe_product(const Job& job, const Lowering& lowering);

}  // namespace fusecl::kernels
