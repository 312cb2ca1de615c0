#include <array>

#include "graph/reference/numbers.h"
#include "graph/reference/operators.h"

namespace fusecl::reference {

Tensor compute(const ir::Elementwise& op, Tensors operands, const TensorType& type) {
  return with_wide_type(operands.back().data_type(), [&]<class Wide>(Wide) {
    // A single element, which an absent operand is too, is read in place. Others are spread to the result's shape.
    std::array<std::vector<Wide>, 3> values{{{0}, {0}, {0}}};
    for (size_t slot = 0; slot < operands.size(); ++slot) {
      const Tensor& operand = operands[slot];
      const bool spread = operand.size() != 1 && operand.size() != type.size();
      values[slot] =
          widen<Wide>(spread ? compute(ir::Broadcast{}, {&operand, 1}, {operand.data_type(), type.shape}) : operand);
    }
    std::vector<Wide> results(type.size());
    for (size_t index = 0; index < results.size(); ++index) {
      const auto read = [&](size_t slot) { return values[slot][values[slot].size() == 1 ? 0 : index]; };
      results[index] = apply(op.op, read(0), read(1), read(2));
    }
    return narrow(results, type);
  });
}

Tensor compute(const ir::Cast& /*op*/, Tensors operands, const TensorType& type) {
  const Tensor& x = operands[0];
  if (is_float(x.data_type()) || is_float(type.data_type) || x.data_type() == type.data_type) {
    return x.converted(type.data_type).with_quantization(type.quantization);
  }
  return narrow(widen<int64_t>(x), type);
}

}  // namespace fusecl::reference
