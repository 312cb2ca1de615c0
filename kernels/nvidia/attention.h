// Attention on NVIDIA's matrix units (see kernels/cl/nvidia_attention.cl).
#pragma once

#include "kernels/attention.h"

namespace fusecl::kernels::nvidia {

/// Whether the operands are halves whose rows the kernel can load 16 bytes at a time.
bool suits_matrix_attention(const KernelBuilder& builder, const AttentionProblem& problem);

/// `builder` already has the problem's sizes.
Kernel generate_matrix_attention(KernelBuilder builder, const Job& job, const AttentionProblem& problem);

}  // namespace fusecl::kernels::nvidia
