// The grid under the kernels whose results are independent of each other (see cl/sweep.cl).
#pragma once

#include "kernels/kernel.h"

namespace fusecl::kernels {

/// The lanes to use along `columns` columns.
int width_along(const Target& target, int64_t columns);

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

}  // namespace fusecl::kernels
