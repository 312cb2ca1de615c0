// The reshape kernels.
#include "tests/support/placed_matrix.h"

namespace fusecl::operators {
namespace {

TEST(ReshapeOperator, BlocksOnEachSide) {
  // Three binary digits choose the order, and each case of the sample differs in type and sizes too.
  for (int turn = 0; turn < (is_full_sweep() ? 8 * 3 * 5 : 8); ++turn) {
    const auto [rows, columns, per_row] =
        std::array<std::array<int64_t, 3>, 5>{{{4, 4, 2}, {3, 8, 2}, {16, 2, 3}, {1, 16, 1}, {5, 1, 4}}}.at(turn % 5);
    const Blocks blocks{turn % 2 == 0 ? Side::lhs : Side::rhs,
                        rows,
                        columns,
                        per_row,
                        turn / 2 % 2 == 1,
                        turn / 4 % 2 == 1,
                        turn % 7 == 0 ? 64 : 1};
    const Matrix source{.data_type = std::array{DataType::f32, DataType::f16, DataType::u8}.at(turn % 3),
                        .batch = 2,
                        .rows = 35,
                        .columns = 13,
                        .row_stride = 15,
                        .plane_rows = 5,
                        .plane_stride = 90};
    const Tensor values = random_tensor(dense_type(source), turn);
    const PlacedMatrix target(source.reshaped(blocks));
    Reshape::configure(test_device(), source, blocks)
        .run(test_queue(), PlacedMatrix(source, values).buffer(), target.buffer());
    EXPECT_EQ(target.bytes(), PlacedMatrix(source.reshaped(blocks), values).bytes()) << "turn " << turn;
  }
}

TEST(ReshapeOperator, ThePresetsByExample) {
  const Matrix source{DataType::i32, 1, 2, 5};
  const Buffer values = test_queue().upload(Tensor({10}, std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}));
  const auto reshaped = [&](const Blocks& blocks) {
    const Matrix target = source.reshaped(blocks);
    const Buffer buffer(test_device(), target.byte_size());
    Reshape::configure(test_device(), source, blocks).run(test_queue(), values, buffer);
    return test_queue().read(buffer, {DataType::i32, target.reshaped_shape()});
  };
  EXPECT_TRUE(is_close(reshaped(Blocks::interleave_4x4()),
                       Tensor({1, 1, 20}, std::vector{1, 6, 0, 0, 2, 7, 0, 0, 3, 8, 0, 0, 4, 9, 0, 0, 5, 10, 0, 0})));
  EXPECT_TRUE(is_close(reshaped(Blocks::transpose_1xw(DataType::i32)),
                       Tensor({1, 2, 8}, std::vector{1, 2, 3, 4, 6, 7, 8, 9, 5, 0, 0, 0, 10, 0, 0, 0})));
  EXPECT_EQ((Matrix{DataType::u8, 1, 13, 21}.reshaped(Blocks::transpose_1xw(DataType::u8)).reshaped_shape()),
            (Shape{1, 2, 208}));
}

}  // namespace
}  // namespace fusecl::operators
