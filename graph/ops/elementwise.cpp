#include "graph/ops/elementwise.h"

#include <array>

#include "utils/shape.h"

namespace fusecl::ir {
namespace {

struct ScalarOpRow {
  std::string_view name;
  size_t arity;
  Signature signature;
};

constexpr std::array kScalarOps{
#define FUSECL_ROW(name, arity, signature) ScalarOpRow{#name, arity, Signature::signature},
    FUSECL_SCALAR_OPS(FUSECL_ROW)
#undef FUSECL_ROW
};

DataType result_type(Signature signature, Operands operands) {
  if (signature == Signature::select) {
    if (operands[0].data_type != DataType::boolean) fail("the condition must be bool");
    operands = operands.subspan(1);
  }
  const DataType type = operands[0].data_type;
  for (const TensorType& operand : operands) {
    if (operand.data_type != type) fail("the operands must have one type");
  }
  if (signature == Signature::real && !is_float(type)) fail("it takes floats");
  if (signature == Signature::numeric && type == DataType::boolean) fail("it takes numbers");
  if (signature == Signature::logical && type != DataType::boolean) fail("it takes bool");
  if (signature == Signature::fixed_point && type != DataType::i32) fail("it takes i32");
  return signature == Signature::compare ? DataType::boolean : type;
}

}  // namespace

std::string_view Elementwise::name() const {
  return kScalarOps.at(static_cast<size_t>(op)).name;
}

TensorType Elementwise::infer(Operands operands) const {
  const ScalarOpRow& row = kScalarOps.at(static_cast<size_t>(op));
  expect_count(operands, row.arity);
  Shape shape;
  for (const TensorType& operand : operands) {
    std::optional<Shape> common = broadcast_shapes(shape, operand.shape);
    if (!common) fail("the shapes do not broadcast");
    shape = std::move(*common);
  }
  return {result_type(row.signature, operands), shape};
}

TensorType Cast::infer(Operands operands) const {
  expect_count(operands, 1);
  return {data_type, operands[0].shape, quantization};
}

}  // namespace fusecl::ir
