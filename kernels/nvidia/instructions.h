// The text of the matrix instructions, whose lists of registers are too long to write out.
#pragma once

#include "kernels/kernel.h"

namespace fusecl::kernels::nvidia {

/// The work-items that issue an instruction together.
inline constexpr int kWarp = 32;

struct Instruction {
  MatrixUnits units = MatrixUnits::mma_sync;
  MatrixFormat format = MatrixFormat::f16;
  bool has_unsigned_lhs = false;
  /// These three are for `wgmma`. `mma.sync` takes both sides from registers, and 8 columns.
  bool has_lhs_in_registers = true;
  int64_t columns = 8;
  /// Whether the right lines run along the columns, and not along the depth. Only halves may.
  bool has_transposed_rhs = false;
};

/// Defines the macro `name(sums, lhs, rhs, keeps)` as `instruction` (see nvidia_multiply.cl).
void define_multiply(KernelBuilder& builder, std::string_view name, const Instruction& instruction);
/// Adds nvidia_ptx.cl and the macro `SUM_BYTES`, which go with `instruction`.
void add_instructions(KernelBuilder& builder, const Instruction& instruction);

}  // namespace fusecl::kernels::nvidia
