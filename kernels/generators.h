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

/// Adds square.cl, for `width` vectors of `width` elements.
void add_square(KernelBuilder& builder, DataType type, int width);

}  // namespace fusecl::kernels
