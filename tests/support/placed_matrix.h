// Matrices in device buffers, placed by loops of their own that follow the words of gemm.h.
#pragma once

#include <fusecl/gemm.h>

#include "tests/support/device_check.h"

namespace fusecl::operators {

const Queue& test_queue();

TensorType dense_type(const Matrix& matrix);

/// A buffer with guard bands. They, and all padding, are bytes that read as NaN.
class PlacedMatrix {
 public:
  /// Without `values` the elements are such bytes too, and so are the zeros of a reshaped matrix.
  explicit PlacedMatrix(const Matrix& matrix, const std::optional<Tensor>& values = {});

  Buffer buffer() const;
  /// The elements, dense. Fails the test if anything around them has changed.
  Tensor read() const;
  /// The whole buffer.
  std::vector<uint8_t> bytes() const;

 private:
  Matrix matrix_;
  Tensor initial_;
  Buffer whole_;
};

/// Each element within `absolute`, or within `relative` of its size.
testing::AssertionResult is_close(const Tensor& got, const Tensor& want, double relative = 0, double absolute = 0);

}  // namespace fusecl::operators
