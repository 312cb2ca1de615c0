#include "kernels/nvidia/instructions.h"

#include <fmt/format.h>

#include "kernels/nvidia/ptx.h"

namespace fusecl::kernels::nvidia {
namespace {

/// The operands of an `__asm__` statement, numbered in the order in which they are added.
class AsmOperands {
 public:
  /// Returns "%n".
  std::string add(std::string_view constraint, std::string_view value) {
    (constraint.starts_with('+') ? outputs_ : inputs_).push_back(fmt::format("\"{}\"({})", constraint, value));
    return fmt::format("%{}", outputs_.size() + inputs_.size() - 1);
  }
  /// Returns "{%n, ...}", for the elements of an array or the lanes of a vector as `pattern` names them.
  std::string add_list(std::string_view constraint, std::string_view pattern, int64_t count) {
    std::vector<std::string> numbers;
    for (int64_t index = 0; index < count; ++index)
      numbers.push_back(add(constraint, fmt::format(fmt::runtime(pattern), index)));
    return fmt::format("{{{}}}", fmt::join(numbers, ", "));
  }
  std::string statement(std::string_view instruction) const {
    return fmt::format("__asm__ volatile(\"{}\" : {} : {})", instruction, fmt::join(outputs_, ", "),
                       fmt::join(inputs_, ", "));
  }

 private:
  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
};

/// What an instruction's name and operands say of its format.
struct Types {
  int depth = 16;
  std::string_view operands = "f16.f16";
  std::string_view sums = "f32";
  std::string_view sum_constraint = "+f";
};

Types types_of(const Instruction& instruction) {
  if (instruction.format == MatrixFormat::int8)
    return {32, instruction.has_unsigned_lhs ? "u8.s8" : "s8.s8", "s32", "+r"};
  return instruction.format == MatrixFormat::f16 ? Types{} : Types{8, "tf32.tf32"};
}

std::string mma_sync(const Types& types) {
  AsmOperands operands;
  const std::string sums = operands.add_list(types.sum_constraint, "(sums)[{}]", 4);
  const std::string lhs = operands.add_list("r", "(lhs).s{}", 4);
  const std::string rhs = operands.add_list("r", "(rhs).s{}", 2);
  return operands.statement(fmt::format("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{1} {3}, {4}, {5}, {3};",
                                        types.depth, types.sums, types.operands, sums, lhs, rhs));
}

std::string wgmma(const Instruction& instruction, const Types& types) {
  const bool in_registers = instruction.has_lhs_in_registers;
  AsmOperands operands;
  const std::string sums = operands.add_list(types.sum_constraint, "(sums)[{}]", instruction.columns / 2);
  const std::string lhs = in_registers ? operands.add_list("r", "(lhs).s{}", 4) : operands.add("l", "lhs");
  const std::string rhs = operands.add("l", "rhs");
  const std::string keeps = operands.add("r", "keeps");
  // Floats could be negated, and halves in local memory transposed.
  std::string options = instruction.format == MatrixFormat::int8 ? "" : ", 1, 1";
  if (instruction.format == MatrixFormat::f16)
    options += fmt::format("{}, {:d}", in_registers ? "" : ", 0", instruction.has_transposed_rhs);
  return operands.statement(fmt::format(
      "{}{{ .reg .pred p; setp.ne.b32 p, {}, 0; wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{} {}, {}, {}, p{}; }}",
      kSm90aMarker, keeps, instruction.columns, types.depth, types.sums, types.operands, sums, lhs, rhs, options));
}

}  // namespace

void define_multiply(KernelBuilder& builder, std::string_view name, const Instruction& instruction) {
  const Types types = types_of(instruction);
  builder.define(fmt::format("{}(sums, lhs, rhs, keeps)", name),
                 instruction.units == MatrixUnits::wgmma ? wgmma(instruction, types) : mma_sync(types));
}

void add_instructions(KernelBuilder& builder, const Instruction& instruction) {
  const Types types = types_of(instruction);
  const bool uses_wgmma = instruction.units == MatrixUnits::wgmma;
  builder.define("USES_WGMMA", static_cast<int>(uses_wgmma));
  builder.define("REGISTER", fmt::format("\"{}\"", types.sum_constraint));
  if (uses_wgmma) builder.define("SM_90A", fmt::format("\"{}\"", kSm90aMarker));
  builder.define("SUM_BYTES(sum, word)",
                 fmt::format(R"(__asm__("dp4a.{}32.s32 %0, %1, 0x01010101, %0;" : "+r"(sum) : "r"(word)))",
                             instruction.has_unsigned_lhs ? 'u' : 's'));
  builder.include("nvidia_ptx.cl");
}

}  // namespace fusecl::kernels::nvidia
