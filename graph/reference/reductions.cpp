#include <array>
#include <cmath>

#include "graph/reference/indexing.h"
#include "graph/reference/numbers.h"
#include "graph/reference/operators.h"
#include "utils/shape.h"

namespace fusecl::reference {

using ir::ScalarOp;

Tensor compute(const ir::Reduce& op, Tensors operands, const TensorType& type) {
  constexpr std::array kCombine{ScalarOp::add, ScalarOp::multiply, ScalarOp::maximum, ScalarOp::minimum};
  const ScalarOp combine = kCombine.at(static_cast<size_t>(op.kind));
  return with_wide_type(type.data_type, [&]<class Wide>(Wide) {
    const std::vector<Wide> values = widen<Wide>(operands[0]);
    std::vector<Wide> results(type.size(), identity_of<Wide>(combine, type.data_type));
    auto next = values.begin();
    for_each_offset(operands[0].shape(), strides_of(type.shape),
                    [&](int64_t offset) { results[offset] = apply(combine, results[offset], *next++); });
    return narrow(results, type);
  });
}

Tensor compute(const ir::RunningSum& op, Tensors operands, const TensorType& type) {
  const int64_t step = element_count(type.shape, op.axis + 1, type.rank());
  return with_wide_type(type.data_type, [&]<class Wide>(Wide) {
    std::vector<Wide> sums = widen<Wide>(operands[0]);
    for (int64_t at = 0; at < type.size(); ++at) {
      if (at / step % type.shape[op.axis] > 0) sums[at] = apply(ScalarOp::add, sums[at - step], sums[at]);
    }
    return narrow(sums, type);
  });
}

Tensor compute(const ir::Softmax& op, Tensors operands, const TensorType& type) {
  std::vector<double> values = widen<double>(operands[0]);
  for (double& value : values) value *= op.beta;
  const int64_t step = element_count(type.shape, op.axis + 1, type.rank());
  Shape rows = type.shape;
  rows[op.axis] = 1;
  for_each_offset(rows, strides_of(type.shape), [&](int64_t first) {
    const int64_t end = first + type.shape[op.axis] * step;
    double largest = -HUGE_VAL;
    for (int64_t at = first; at < end; at += step) largest = apply(ScalarOp::maximum, largest, values[at]);
    double sum = 0;
    for (int64_t at = first; at < end; at += step) sum += std::exp(values[at] - largest);
    for (int64_t at = first; at < end; at += step) {
      values[at] = op.log ? values[at] - largest - std::log(sum) : std::exp(values[at] - largest) / sum;
    }
  });
  return narrow(values, type);
}

}  // namespace fusecl::reference
