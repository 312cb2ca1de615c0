// The reference of each core operator: its result, of the given `type`, on `operands`.
#pragma once

#include <span>

#include "graph/ir.h"

namespace fusecl::reference {

using Tensors = std::span<const Tensor>;

Tensor compute(const ir::Elementwise& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Cast& op, Tensors operands, const TensorType& type);

Tensor compute(const ir::Reshape& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Transpose& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Slice& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Broadcast& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Pad& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Concat& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Gather& op, Tensors operands, const TensorType& type);

Tensor compute(const ir::MatMul& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Conv& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Pool& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Resample& op, Tensors operands, const TensorType& type);

Tensor compute(const ir::Reduce& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::RunningSum& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::Softmax& op, Tensors operands, const TensorType& type);
Tensor compute(const ir::TopK& op, Tensors operands, const TensorType& type);

/// An upper bound on the cells that one place of `window` has inside `picture`, which are all that the reference
/// visits.
int64_t most_cells_in_bounds(const Shape& picture, const ir::Window& window);

}  // namespace fusecl::reference
