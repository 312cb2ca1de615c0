// Which products share a kernel with the window behind them (see cl/patch.cl), and in what sizes.
#pragma once

#include <map>

#include "kernels/gemm/config.h"
#include "kernels/lowering.h"
#include "kernels/nvidia/matrix_config.h"
#include "kernels/window.h"

namespace fusecl::kernels {

struct Patches {
  size_t product_task = 0;
  /// The window's outputs in a patch, and the patches in all pictures.
  int64_t height = 1;
  int64_t width = 1;
  int64_t count = 1;
  /// Its `block_m` rows hold the cells that those outputs read.
  GemmConfig product{};
  Strips strips{};

  /// The vectors from one cell to the next. Two spare ones spread the product's stores over the banks.
  int64_t cell_pitch() const { return product.block_n / 4 + 2; }
  size_t cell_bytes() const { return product.block_m * cell_pitch() * 16; }
  size_t scratch_bytes(const GemmProblem& problem) const;
  /// The visits that cover a patch for one vector of channels.
  int64_t visits(const Strips& by) const;
  nvidia::Sequel sequel(const Job& window) const;
};

/// The cells that `outputs` neighbouring outputs read along `axis`.
inline int64_t cells_for(int64_t outputs, const ir::WindowAxis& axis) {
  return (outputs - 1) * axis.stride + axis.span();
}

/// By the index of the window's task, wherever the cost model expects one kernel to be faster than two.
std::map<size_t, Patches> choose_patches(const ir::Graph& graph, const ir::Layout& layout, const Lowering& lowering);

}  // namespace fusecl::kernels
