#include "tests/support/placed_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "utils/math.h"

namespace fusecl::operators {
namespace {

constexpr size_t kGuardBytes = 256;
constexpr int kGuard = 0xff;

int64_t blocked_place(const Matrix& matrix, const Blocks& blocks, int64_t item, int64_t row, int64_t column) {
  const bool is_lhs = blocks.side == Side::lhs;
  const int64_t block = is_lhs ? row / blocks.rows : column / blocks.columns;
  const int64_t step = is_lhs ? column / blocks.columns : row / blocks.rows;
  const int64_t line = blocks.transpose ? column % blocks.columns : row % blocks.rows;
  const int64_t in_line = blocks.transpose ? row % blocks.rows : column % blocks.columns;
  const int64_t lines = blocks.transpose ? blocks.columns : blocks.rows;
  const int64_t length = blocks.transpose ? blocks.rows : blocks.columns;
  const int64_t turn = block % blocks.per_row;
  const int64_t lines_before =
      step * blocks.per_row * lines + (blocks.interleave ? line * blocks.per_row + turn : turn * lines + line);
  const Shape stored = matrix.reshaped_shape();
  return (item * stored[1] + block / blocks.per_row) * stored[2] + lines_before * length + in_line;
}

int64_t strided_place(const Matrix& matrix, int64_t item, int64_t row, int64_t column) {
  const auto given_or = [](int64_t given, int64_t otherwise) { return given != 0 ? given : otherwise; };
  const int64_t plane_rows = given_or(matrix.plane_rows, matrix.rows);
  const int64_t row_stride = given_or(matrix.row_stride, matrix.columns);
  const int64_t plane_stride = given_or(matrix.plane_stride, plane_rows * row_stride);
  const int64_t batch_stride = given_or(matrix.batch_stride, matrix.rows / plane_rows * plane_stride);
  return item * batch_stride + row / plane_rows * plane_stride + row % plane_rows * row_stride + column;
}

/// Calls `visit(byte offset in the buffer, dense index)`. The index is -1 for the zeros of a reshaped matrix.
template <class Visit>
void for_each_element(const Matrix& matrix, const Visit& visit) {
  int64_t rows = matrix.rows;
  int64_t columns = matrix.columns;
  if (const std::optional<Blocks>& blocks = matrix.blocks) {
    rows = round_up(rows, blocks->rows * (blocks->side == Side::lhs ? blocks->per_row : 1));
    columns = round_up(columns, blocks->columns * (blocks->side == Side::rhs ? blocks->per_row : 1));
  }
  for (int64_t index = 0; index < matrix.batch * rows * columns; ++index) {
    const int64_t item = index / (rows * columns);
    const int64_t row = index / columns % rows;
    const int64_t column = index % columns;
    const int64_t place = matrix.blocks ? blocked_place(matrix, *matrix.blocks, item, row, column)
                                        : strided_place(matrix, item, row, column);
    visit(kGuardBytes + (matrix.offset + place) * size_of(matrix.data_type),
          row < matrix.rows && column < matrix.columns ? (item * matrix.rows + row) * matrix.columns + column : -1);
  }
}

}  // namespace

const Queue& test_queue() {
  static const Queue* const kQueue = new Queue(test_device());
  return *kQueue;
}

TensorType dense_type(const Matrix& matrix) {
  return {matrix.data_type, {matrix.batch, matrix.rows, matrix.columns}};
}

PlacedMatrix::PlacedMatrix(const Matrix& matrix, const std::optional<Tensor>& values)
    : matrix_(matrix), initial_({DataType::u8, {static_cast<int64_t>(matrix.byte_size() + 2 * kGuardBytes)}}) {
  std::byte* bytes = initial_.bytes().data();
  std::memset(bytes, kGuard, initial_.size());
  const size_t element = size_of(matrix.data_type);
  if (values) {
    for_each_element(matrix, [&](size_t offset, int64_t index) {
      std::memset(bytes + offset, 0, element);
      if (index >= 0) std::memcpy(bytes + offset, &values->bytes()[index * element], element);
    });
  }
  whole_ = test_queue().upload(initial_);
}

Buffer PlacedMatrix::buffer() const {
  return whole_.at(kGuardBytes);
}

std::vector<uint8_t> PlacedMatrix::bytes() const {
  const Tensor now = test_queue().read(whole_, initial_.type());
  return {now.data<uint8_t>().begin(), now.data<uint8_t>().end()};
}

Tensor PlacedMatrix::read() const {
  std::vector<uint8_t> now = bytes();
  Tensor values(dense_type(matrix_));
  const size_t element = size_of(matrix_.data_type);
  for_each_element(matrix_, [&](size_t offset, int64_t index) {
    if (index >= 0) std::memcpy(&values.bytes()[index * element], &now[offset], element);
    std::memset(&now[offset], kGuard, element);
  });
  EXPECT_EQ(std::ranges::count(now, kGuard), std::ssize(now)) << "something was written outside the matrix";
  return values;
}

testing::AssertionResult is_close(const Tensor& got, const Tensor& want, double relative, double absolute) {
  if (got.shape() != want.shape()) return testing::AssertionFailure() << "the shape is " << to_string(got.shape());
  for (int64_t index = 0; index < want.size(); ++index) {
    const double wanted = want.at(index);
    if (got.at(index) == wanted ||
        (std::isfinite(wanted) && std::abs(got.at(index) - wanted) <= std::max(absolute, relative * std::abs(wanted))))
      continue;
    return testing::AssertionFailure() << "element " << index << " is " << got.at(index) << ", not " << wanted;
  }
  return testing::AssertionSuccess();
}

}  // namespace fusecl::operators
