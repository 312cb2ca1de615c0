// The loop of depthwise convolution and pooling (see cl/window.cl), for the kernels that hold it.
#pragma once

#include "kernels/expression.h"

namespace fusecl::kernels {

/// Whether `job` slides a window over each channel on its own.
bool is_channelwise(const Job& job);
/// The window of a convolution or a pool.
const ir::Window& window_of(const Job& job);
int64_t taps_of(const ir::Window& window);
/// The additions and multiplications of a channelwise `job`.
double window_flops(const Job& job);
/// What a cell of the picture would hold if it were to act as the padding does.
double padding_of(const Job& job);
/// A literal for what the window subtracts from each cell.
std::string zero_point_of(const Job& job);

/// Defines the IN_*, OUT_*, SIZE_*, STRIDE_*, DILATION_* and PAD_* macros for Z, Y and X.
void define_window(KernelBuilder& builder, const ir::Window& window, const Shape& input, const Shape& output);

/// What one visit computes.
struct Strips {
  int width = 4;
  int64_t length = 1;
  int64_t lines = 1;
  /// Whether all its loads start at once, padding or not. That takes registers, and pays for small windows, or where
  /// few visits run side by side.
  bool is_eager = false;
};

/// Adds `visit` for the window of `job`, behind the macros of `define_window`. `cell` is an expression for a vector of
/// the picture at `pixel` and `channel`, less its zero point. `weights` are those of a convolution, as [taps, outputs].
void add_window_loop(KernelBuilder& builder, const Job& job, std::string_view cell, const ir::Access& weights,
                     const Strips& strips);

}  // namespace fusecl::kernels
