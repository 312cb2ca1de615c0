// Matrix products on device buffers, with the kernels that graphs run on. See operator.h for the three steps.
#pragma once

#include <fusecl/operator.h>
#include <fusecl/quantized.h>

#include <optional>
#include <variant>

namespace fusecl::operators {

// Matrices
// -------------------------------------------------------------------------------------------------------------

enum class Side : uint8_t { lhs, rhs };

/// The layout of a reshaped operand. The matrix is cut into blocks, with zeros past its edges. Each row of the result
/// holds `per_row` neighbouring blocks for the first step of the depth, then as many for the next step, and so on.
struct Blocks {
  Side side = Side::rhs;
  /// M0 x K0 on the left, and K0 x N0 on the right.
  int64_t rows = 4;
  int64_t columns = 4;
  /// V0 on the left, and H0 on the right.
  int64_t per_row = 1;
  /// If so, the `per_row` blocks take turns line by line, instead of following each other.
  bool interleave = false;
  /// If so, a block's lines are its columns, instead of its rows.
  bool transpose = false;
  /// The rows of the result start a multiple of this many elements apart.
  int64_t row_alignment = 1;

  /// M x K becomes ceil(M / 4) rows of K x 4 elements: four rows side by side, column after column.
  static Blocks interleave_4x4();
  /// K x N becomes ceil(N / W) rows of K x W elements, where W elements fill 16 bytes.
  static Blocks transpose_1xw(DataType data_type);
};

/// How a buffer holds `batch` matrices. Strides and the offset count elements, and a stride of 0 means no padding.
struct Matrix {
  DataType data_type = DataType::f32;
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t row_stride = 0;
  int64_t batch_stride = 0;
  /// The 3D view: the rows come in planes of this many, which start `plane_stride` apart. With 0 there is one plane.
  int64_t plane_rows = 0;
  int64_t plane_stride = 0;
  /// Where the first element lies, from the place that `run` is given.
  int64_t offset = 0;
  /// Set if the buffer holds the matrices reshaped. They then have no strides or planes of their own.
  std::optional<Blocks> blocks{};

  /// The same matrices, as `Reshape` writes them.
  Matrix reshaped(const Blocks& layout) const;
  /// The bytes that a buffer needs. Throws `InvalidError` if the members do not fit together.
  size_t byte_size() const;
  /// Of reshaped matrices: [batch, rows, row length] as they lie in the buffer.
  Shape reshaped_shape() const;
};

/// Copies plain matrices of any 1-, 2- or 4-byte type into the layout `source.reshaped(blocks)`.
class Reshape : public Operator {
 public:
  static Status validate(const Device& device, const Matrix& source, const Blocks& blocks);
  static Reshape configure(const Device& device, const Matrix& source, const Blocks& blocks);
  Event run(const Queue& queue, const Buffer& source, const Buffer& target, const std::vector<Event>& after = {});

 private:
  using Operator::Operator;
};

// Post-ops
// -------------------------------------------------------------------------------------------------------------

struct Activation {
  enum class Kind : uint8_t {
    identity,
    linear,  ///< a * x + b
    relu,
    bounded_relu,              ///< x clamped to [0, a]
    lower_upper_bounded_relu,  ///< x clamped to [b, a]
    leaky_relu,                ///< a * x below 0
    elu,                       ///< a * (exp(x) - 1) below 0
    soft_relu,                 ///< log(1 + exp(x))
    logistic,
    tanh,
    abs,
    square,
    sqrt,
    hard_swish,
    silu,
    gelu,  ///< the exact form, with erf
  };
  Kind kind = Kind::identity;
  float a = 1;
  float b = 0;
};

/// An operation on the running result and another matrix.
struct Binary {
  enum class Kind : uint8_t {
    add,
    sub,
    mul,
    div,
    min,
    max,
    prelu,  ///< the first operand, times the second where it is negative
  };
  Kind kind = Kind::add;
  /// Of the result's type. Each of its three sizes is the result's, or 1 to broadcast.
  Matrix operand{};
  /// Whether the running result is the second operand, and `operand` the first.
  bool result_second = false;
};

using PostOp = std::variant<Activation, Binary>;

// 8-bit results
// --------------------------------------------------------------------------------------------------------

/// From i32 sums to 8 bits: clamp(sum * factor + zero_point). The product is rounded twice, as LiteRT's reference
/// kernels do: after the Q31 multiplication with ties upwards, and after a right shift with ties away from zero.
struct Requantization {
  /// One for the whole result, or one for each column. `quantized::to_fixed_point` makes them.
  std::vector<quantized::FixedPoint> factors{};
  int32_t zero_point = 0;
  /// Stored values. The result's type clamps as well.
  int32_t lowest = -128;
  int32_t highest = 255;
};

struct OutputStageDescription {
  /// i32, and so is the bias: one row.
  Matrix sums{};
  std::optional<Matrix> bias{};
  /// u8 or i8.
  Matrix dst{};
  Requantization requantization{};
};

/// The output stage of an 8-bit product, on its own: dst = requantize(sums + bias).
class OutputStage : public Operator {
 public:
  static Status validate(const Device& device, const OutputStageDescription& description);
  static OutputStage configure(const Device& device, const OutputStageDescription& description);
  /// `bias` is absent if the description's is.
  Event run(const Queue& queue, const Buffer& sums, const Buffer& bias, const Buffer& dst,
            const std::vector<Event>& after = {});

 private:
  using Operator::Operator;
};

// The product
// ----------------------------------------------------------------------------------------------------------

/// For f32 and f16, all of one type:  dst = post_ops(activation(alpha * lhs * rhs + beta * bias)).
/// For u8 and i8:  dst = (lhs - lhs_zero_point) * (rhs - rhs_zero_point) + bias, exactly, as i32 or requantized.
///
/// The variant follows from the operands: neither reshaped, only `rhs`, or both with the same K0.
struct GemmDescription {
  /// [batch, M, K]
  Matrix lhs{};
  /// [batch or 1, K, N]
  Matrix rhs{};
  /// One row [1, 1, N], one matrix [1, M, N], or one for each item. It is i32 for 8-bit operands.
  std::optional<Matrix> bias{};
  /// [batch, M, N]
  Matrix dst{};

  float alpha = 1;
  /// With 0, the bias is not read.
  float beta = 1;
  Activation activation{};
  std::vector<PostOp> post_ops{};
  /// Sums f16 operands in half arithmetic, which needs `cl_khr_fp16`. Otherwise sums are f32.
  bool accumulate_in_f16 = false;
  /// Reads the reshaped float `rhs` through an image (see `Gemm::set_image`), with the mobile kernels. Its K0 and N0
  /// must be 4, 8 or 16.
  bool rhs_in_image = false;

  int32_t lhs_zero_point = 0;
  int32_t rhs_zero_point = 0;
  /// The fused output stage, which an 8-bit `dst` needs.
  std::optional<Requantization> requantization{};

  /// As in `CompileOptions`.
  std::optional<KernelClass> kernels{};
  std::filesystem::path tuning{};
};

/// `dst` may be the very matrix that `bias` or a post-op's operand is, but must not overlap `lhs` or `rhs`.
struct GemmBuffers {
  Buffer lhs{};
  /// Not needed with `rhs_in_image`.
  Buffer rhs{};
  Buffer bias{};
  Buffer dst{};
  /// One for each `Binary` among the post-ops, in their order.
  std::vector<Buffer> post_operands{};
};

class Gemm : public Operator {
 public:
  static Status validate(const Device& device, const GemmDescription& description);
  static Gemm configure(const Device& device, const GemmDescription& description);
  /// The blocks that suit the device's loop for one side of `description`, whose own blocks are ignored.
  static Blocks suggest_blocks(const Device& device, const GemmDescription& description, Side side);
  /// The dense result by the host's reference. `operands` are plain and dense, whatever their layouts on the device:
  /// lhs, rhs, the bias if there is one, and those of the post-ops.
  static Tensor reference(GemmDescription description, const std::vector<Tensor>& operands);

  /// With `rhs_in_image`, makes the image that later runs read, from what `rhs` holds once `queue` has finished.
  /// Returns true if it is a view of the buffer, which needs `cl_khr_image2d_from_buffer` and rows aligned as by
  /// `suggest_blocks`. Otherwise it is a copy, which does not see later changes to the buffer.
  bool set_image(const Queue& queue, const Buffer& rhs);

  Event run(const Queue& queue, const GemmBuffers& buffers, const std::vector<Event>& after = {});

 private:
  using Operator::Operator;
};

}  // namespace fusecl::operators
