#include <algorithm>
#include <array>

#include "graph/reference/numbers.h"
#include "graph/reference/operators.h"

namespace fusecl::reference {

namespace {

/// Elements are widened this many at a time, so that folding large weights needs little memory beside them.
constexpr int64_t kChunk = 1 << 14;

/// `count` elements of `tensor` from `first` on, in place.
Tensor part_of(Tensor& tensor, int64_t first, int64_t count) {
  return Tensor::wrap({tensor.data_type(), {count}}, &tensor.bytes()[first * size_of(tensor.data_type())]);
}

}  // namespace

Tensor compute(const ir::Elementwise& op, Tensors operands, const TensorType& type) {
  // A single element is read in place. Other operands are spread to the result's shape.
  std::vector<Tensor> spread(operands.begin(), operands.end());
  for (Tensor& operand : spread) {
    if (operand.size() == 1 || operand.size() == type.size()) continue;
    operand = compute(ir::Broadcast{}, {&operand, 1}, {operand.data_type(), type.shape});
  }
  return with_wide_type(operands.back().data_type(), [&]<class Wide>(Wide) {
    Tensor result(type);
    for (int64_t first = 0; first < result.size(); first += kChunk) {
      const int64_t count = std::min(kChunk, result.size() - first);
      std::array<std::vector<Wide>, 3> values;
      for (size_t slot = 0; slot < spread.size(); ++slot) {
        values[slot] = widen<Wide>(spread[slot].size() == 1 ? spread[slot] : part_of(spread[slot], first, count));
      }
      for (std::vector<Wide>& operand : values) operand.resize(count, operand.empty() ? 0 : operand[0]);
      for (int64_t at = 0; at < count; ++at) values[0][at] = apply(op.op, values[0][at], values[1][at], values[2][at]);
      std::ranges::copy(narrow(values[0], {type.data_type, {count}}).bytes(),
                        part_of(result, first, count).bytes().begin());
    }
    return result;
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
