// The generator for matrix products and convolutions: a left loader, a right loader, a loop and the epilogue.
#pragma once

#include "kernels/lowering.h"

namespace fusecl::kernels {

/// Steps that pack the right operand go to `lowering` first.
Kernel generate_gemm(Lowering& lowering, const Job& job);

}  // namespace fusecl::kernels
