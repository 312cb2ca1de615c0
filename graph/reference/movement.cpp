#include <algorithm>

#include "graph/reference/indexing.h"
#include "graph/reference/numbers.h"
#include "graph/reference/operators.h"
#include "utils/data_type.h"
#include "utils/memory.h"
#include "utils/shape.h"

namespace fusecl::reference {
namespace {

/// The tensor of `type` whose elements lie in `source` from `start` on, `strides` apart.
Tensor read_strided(const Tensor& source, int64_t start, const Shape& strides, const TensorType& type) {
  Tensor result(type);
  with_element_type(type.data_type, [&]<class T>(T) {
    const T* from = source.data<T>().data();
    T* to = result.data<T>().data();
    for_each_offset(type.shape, strides, [&](int64_t offset) { *to++ = from[start + offset]; });
  });
  return result;
}

/// Copies `part` into `whole`, with its first element at the index `corner`.
void place(const Tensor& part, const Shape& corner, Tensor& whole) {
  const Shape strides = strides_of(whole.shape());
  const int64_t start = offset_of(corner, strides);
  with_element_type(part.data_type(), [&]<class T>(T) {
    const T* from = part.data<T>().data();
    T* to = whole.data<T>().data();
    for_each_offset(part.shape(), strides, [&](int64_t offset) { to[start + offset] = *from++; });
  });
}

}  // namespace

Tensor compute(const ir::Reshape& /*op*/, Tensors operands, const TensorType& type) {
  return operands[0].reshaped(type.shape).with_quantization(type.quantization);
}

Tensor compute(const ir::Transpose& op, Tensors operands, const TensorType& type) {
  return read_strided(operands[0], 0, permuted(strides_of(operands[0].shape()), op.order), type);
}

Tensor compute(const ir::Slice& op, Tensors operands, const TensorType& type) {
  Shape strides = strides_of(operands[0].shape());
  const int64_t start = offset_of(op.begin, strides);
  for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= op.step[axis];
  return read_strided(operands[0], start, strides, type);
}

Tensor compute(const ir::Broadcast& /*op*/, Tensors operands, const TensorType& type) {
  return read_strided(operands[0], 0, strides_of(operands[0].shape(), type.shape.size()), type);
}

Tensor compute(const ir::Pad& op, Tensors operands, const TensorType& type) {
  Tensor result = Tensor::filled(type, op.fill);
  place(operands[0], op.before, result);
  return result;
}

Tensor compute(const ir::Concat& op, Tensors operands, const TensorType& type) {
  Tensor result(type);
  Shape corner(type.shape.size());
  for (const Tensor& part : operands) {
    place(part, corner, result);
    corner[op.axis] += part.shape()[op.axis];
  }
  return result;
}

Tensor compute(const ir::Gather& op, Tensors operands, const TensorType& type) {
  const Tensor& data = operands[0];
  const std::vector<int64_t> indices = widen<int64_t>(operands[1]);
  const int64_t size = data.shape()[op.axis];
  const size_t slice_bytes = element_count(data.shape(), op.axis + 1, data.type().rank()) * size_of(type.data_type);
  const int64_t outer_count = element_count(data.shape(), 0, op.axis);
  Tensor result(type);
  std::byte* next = result.bytes().data();
  for (int64_t outer = 0; outer < outer_count; ++outer) {
    for (const int64_t index : indices) {
      const int64_t cell = std::clamp<int64_t>(index < 0 ? index + size : index, 0, size - 1);
      next = copy_bytes(data.bytes().subspan((outer * size + cell) * slice_bytes, slice_bytes), next);
    }
  }
  return result;
}

}  // namespace fusecl::reference
