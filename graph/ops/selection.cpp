#include "graph/ops/selection.h"

#include <cmath>

namespace fusecl::ir {

TensorType TopK::infer(Operands operands) const {
  if (operands.size() != 2) expect_count(operands, 1);
  const TensorType& scores = operands[0];
  if (!is_float(scores.data_type) || scores.rank() == 0) fail("it takes lists of floats");
  if (count < 0 || std::isnan(lowest_score) || !(max_overlap >= 0)) fail("its count or a threshold is out of range");
  if (operands.size() == 2 &&
      (scores.rank() != 3 || operands[1] != TensorType{scores.data_type, {scores.shape[0], scores.shape[2], 4}})) {
    fail("it takes scores [batch, lists, N] and boxes [batch, N, 4] of one type");
  }
  TensorType result{DataType::i32, scores.shape};
  result.shape.back() = count;
  return result;
}

}  // namespace fusecl::ir
