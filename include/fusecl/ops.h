// The operators of the graph API.
//
// Each appends nodes to the graph of its operands and infers the result's shape. A mistake throws `InvalidError`
// at once, naming the operator and the shapes. Pictures are channels-last. A negative axis counts from the back.
// Element-wise operators broadcast as NumPy's do, and take operands of one type. They work on stored values:
// arithmetic on the real numbers that quantized tensors stand for is in quantized.h.
#pragma once

#include <fusecl/graph.h>

#include <optional>
#include <vector>

namespace fusecl {

/// The elements of `x`, if it depends on constants alone.
std::optional<Tensor> constant_value(const Value& x);

// Products ------------------------------------------------------------------------------------------------------------
//
// Floats may be multiplied with quantized 8-bit weights, which stay 8-bit. Two 8-bit operands give the exact i32 sum
// with their zero points taken off and no scale applied, and take an i32 bias.

/// [..., M, K] x [..., K, N] -> [..., M, N]; the leading axes broadcast.
Value matmul(const Value& lhs, const Value& rhs);

/// [..., inputs] -> [..., outputs], with `weights` [outputs, inputs] and an optional `bias` [outputs].
Value fully_connected(const Value& x, const Value& weights, const Value& bias = {});

enum class Padding : uint8_t {
  valid,  ///< only what `pad_before` and `pad_after` give
  same,   ///< enough for ceil(size / stride) results, with the odd cell at the end
};

/// Each list has one entry for each spatial axis, or none for the default.
struct ConvOptions {
  Shape stride{};
  Shape dilation{};
  Padding padding = Padding::valid;
  Shape pad_before{};
  Shape pad_after{};
  int64_t groups = 1;
};

/// A convolution over one to three spatial axes: `x` is [batch, spatial..., channels], `weights` are
/// [outputs, window..., channels / groups], and the optional `bias` is [outputs].
Value conv(const Value& x, const Value& weights, const Value& bias = {}, const ConvOptions& options = {});
/// `conv` on [batch, height, width, channels].
Value conv2d(const Value& x, const Value& weights, const Value& bias = {}, const ConvOptions& options = {});
/// Filters each channel on its own, with `weights` [1, height, width, channels * multiplier].
Value depthwise_conv2d(const Value& x, const Value& weights, const Value& bias = {}, const ConvOptions& options = {});

/// Each list has one entry for each spatial axis, or none for the default.
struct ConvTransposeOptions {
  Shape stride{};
  Shape dilation{};
  /// `same` crops to size * stride cells, or to `output_size`, with the odd cell taken from the end.
  Padding padding = Padding::valid;
  Shape pad_before{};  ///< cells cropped from the result
  Shape pad_after{};
  Shape output_padding{};  ///< cells added at the result's end
  Shape output_size{};     ///< sets the result's end, in place of `pad_after` and `output_padding`
  int64_t groups = 1;
};

/// Each cell of `x` adds its product with the window to the result, `stride` cells on from its neighbour.
/// The operands are laid out as for `conv`.
Value conv_transpose(const Value& x, const Value& weights, const Value& bias = {},
                     const ConvTransposeOptions& options = {});

// Pooling and resizing ------------------------------------------------------------------------------------------------

/// Each list has one entry for each spatial axis; all but `window` may be empty for the default of 1 or 0.
struct PoolOptions {
  Shape window{};
  Shape stride{};
  Shape dilation{};
  Padding padding = Padding::valid;
  Shape pad_before{};
  Shape pad_after{};
};

/// The largest of each window's cells in bounds.
Value max_pool(const Value& x, const PoolOptions& options);
/// The mean of each window's cells in bounds.
Value average_pool(const Value& x, const PoolOptions& options);

/// Where an output cell lies in the input.
enum class ResizeCoordinates : uint8_t { half_pixel, align_corners, asymmetric };

/// Resizes [batch, height, width, channels] floats.
Value resize_bilinear(const Value& x, int64_t height, int64_t width,
                      ResizeCoordinates coordinates = ResizeCoordinates::half_pixel);
/// Takes the nearest cell, with ties upwards; `asymmetric` takes the cell at or before the position. Any type.
Value resize_nearest(const Value& x, int64_t height, int64_t width,
                     ResizeCoordinates coordinates = ResizeCoordinates::half_pixel);

// Normalisation and reductions ----------------------------------------------------------------------------------------

/// (x - mean) / sqrt(variance + epsilon) * scale + offset, each with one value for each channel.
Value batch_norm(const Value& x, const Value& mean, const Value& variance, const Value& scale, const Value& offset,
                 float epsilon = 1e-5F);

struct NormOptions {
  int axis = -1;  ///< the statistics cover this axis and all after it
  float epsilon = 1e-5F;
};

/// (x - mean) / sqrt(variance + epsilon) * scale + offset, with the statistics of `x` itself, computed in f32.
/// `scale` and `offset` broadcast, and may be absent.
Value layer_norm(const Value& x, const Value& scale = {}, const Value& offset = {}, const NormOptions& options = {});
/// x / sqrt(mean(x * x) + epsilon) * scale.
Value rms_norm(const Value& x, const Value& scale = {}, const NormOptions& options = {});

struct SoftmaxOptions {
  int axis = -1;
  float beta = 1;  ///< multiplies the logits
};

Value softmax(const Value& x, const SoftmaxOptions& options = {});      ///< Of floats. Large logits are safe.
Value log_softmax(const Value& x, const SoftmaxOptions& options = {});  ///< Its logarithm, without underflow.

struct ReduceOptions {
  std::vector<int> axes{};  ///< with none, nothing is reduced
  bool keep_dims = false;
};

/// Sums are kept in f32 or in 32 bits or more. The sum and the product of 8-bit integers are i32.
Value reduce_sum(const Value& x, const ReduceOptions& options);
Value reduce_mean(const Value& x, const ReduceOptions& options);
Value reduce_product(const Value& x, const ReduceOptions& options);
Value reduce_max(const Value& x, const ReduceOptions& options);  ///< NaN wins.
Value reduce_min(const Value& x, const ReduceOptions& options);  ///< NaN wins.
/// The i32 index of the first largest or smallest element along `axis`. Among NaNs it is the last index.
Value arg_max(const Value& x, int axis, bool keep_dims = false);
Value arg_min(const Value& x, int axis, bool keep_dims = false);

/// The i32 indices of the `count` largest floats along the last axis, largest first and the earlier of equals first.
/// NaN and -infinity are never picked; -1 fills the places that remain.
Value top_k(const Value& x, int64_t count);

struct SuppressionOptions {
  int64_t count = 100;      ///< the most boxes to keep from each list
  float lowest_score = 0;   ///< a box with a lower score is dropped
  float max_overlap = 0.5;  ///< so is one whose intersection over union with a kept box is above this
};

/// `top_k` of `scores` [batch, lists, N] among `boxes` [batch, N, (top, left, bottom, right)] that do not overlap.
Value non_max_suppression(const Value& scores, const Value& boxes, const SuppressionOptions& options = {});
/// Each element plus those before it along `axis`. For 8-bit integers it is i32.
Value cumulative_sum(const Value& x, int axis);

// Element-wise --------------------------------------------------------------------------------------------------------

/// An operand that may also be a plain number, which takes the type of the other operand. An integer type must be
/// able to hold it, unless it is a bound for `minimum`, `maximum` or `clamp`.
class Operand {
 public:
  Operand(Value value) : value_(std::move(value)) {}  // NOLINT(google-explicit-constructor)
  Operand(double number) : number_(number) {}         // NOLINT(google-explicit-constructor)

  /// This operand in the graph and the type of `other`. Throws if both are numbers.
  Value beside(const Operand& other) const;
  /// Likewise, but a number past the range of an integer type stands for the end of that range.
  Value as_bound_for(const Operand& other) const;

 private:
  Value value_;
  std::optional<double> number_;
};

Value operator+(const Operand& a, const Operand& b);  ///< Integers wrap around, also in `-` and `*`.
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
/// Integers truncate, and give 0 for a divisor of 0.
Value operator/(const Operand& a, const Operand& b);
Value operator-(const Value& x);
Value floor_divide(const Operand& a, const Operand& b);  ///< Rounds down; integers give 0 for a divisor of 0.
/// These two, and so `clamp` and `relu`, pass NaN on.
Value minimum(const Operand& a, const Operand& b);
Value maximum(const Operand& a, const Operand& b);
Value pow(const Operand& base, const Operand& exponent);  ///< Of floats.

Value abs(const Value& x);     ///< Of any numbers.
Value square(const Value& x);  ///< Of any numbers. The rest of this list take floats.
Value sqrt(const Value& x);    ///< NaN below 0.
Value rsqrt(const Value& x);   ///< 1 / sqrt(x).
Value exp(const Value& x);     ///< e to the x.
Value log(const Value& x);     ///< The natural logarithm.
Value sin(const Value& x);     ///< In radians.
Value cos(const Value& x);     ///< In radians.
Value erf(const Value& x);     ///< The error function.
Value floor(const Value& x);   ///< Towards -infinity; the result is a float.
Value ceil(const Value& x);    ///< Towards infinity; the result is a float.
/// Ties go to the even number.
Value round(const Value& x);

Value equal(const Operand& a, const Operand& b);      ///< Comparisons give bools. With NaN they are false,
Value not_equal(const Operand& a, const Operand& b);  ///< except this one.
Value less(const Operand& a, const Operand& b);
Value less_equal(const Operand& a, const Operand& b);
Value greater(const Operand& a, const Operand& b);
Value greater_equal(const Operand& a, const Operand& b);
Value logical_not(const Value& x);  ///< These three take and give bools.
Value logical_and(const Value& a, const Value& b);
Value logical_or(const Value& a, const Value& b);
Value select(const Value& condition, const Operand& if_true, const Operand& if_false);  ///< `condition` is bools.

/// Converts stored values. Floats become integers by truncating and saturating; integers narrow by wrapping around.
Value cast(const Value& x, DataType data_type);

// Activations ---------------------------------------------------------------------------------------------------------

Value clamp(const Value& x, double lowest, double highest);  ///< Throws unless lowest <= highest.
Value relu(const Value& x);                                  ///< max(x, 0).
Value relu6(const Value& x);                                 ///< clamp(x, 0, 6).
/// x where it is not negative, else x * slope. With a number for the slope this is leaky ReLU.
Value prelu(const Operand& x, const Operand& slope);
Value elu(const Value& x, double alpha = 1);  ///< x where it is not negative, else alpha * (exp(x) - 1).
Value softplus(const Value& x);               ///< log(1 + exp(x)).
Value sigmoid(const Value& x);                ///< 1 / (1 + exp(-x)).
Value tanh(const Value& x);                   ///< The hyperbolic tangent.
/// clamp(alpha * x + beta, 0, 1).
Value hard_sigmoid(const Value& x, double alpha = 1.0 / 6, double beta = 0.5);
Value hard_swish(const Value& x);  ///< x * hard_sigmoid(x).
Value silu(const Value& x);        ///< x * sigmoid(x).
/// The exact form, through erf.
Value gelu(const Value& x);
/// The approximation through tanh.
Value gelu_tanh(const Value& x);

// Moving elements -----------------------------------------------------------------------------------------------------

/// One dimension may be -1, and takes what is left.
Value reshape(const Value& x, Shape shape);
/// [batch, ...] -> [batch, everything else].
Value flatten(const Value& x);
/// Axis `i` of the result is axis `order[i]` of `x`.
Value transpose(const Value& x, std::vector<int> order);
/// x[begin:end:step] along `axis`, with Python's rules for negative and out-of-range bounds.
Value slice(const Value& x, int axis, int64_t begin, int64_t end, int64_t step = 1);
Value broadcast_to(const Value& x, Shape shape);  ///< Repeats axes of size 1, and adds leading ones.
/// Repeats `x` along each axis.
Value tile(const Value& x, const Shape& repeats);
/// [batch, height, width, block * block * channels] -> [batch, height * block, width * block, channels].
Value depth_to_space(const Value& x, int64_t block);
/// The inverse of `depth_to_space`.
Value space_to_depth(const Value& x, int64_t block);

enum class PadMode : uint8_t {
  constant,
  reflect,    ///< mirrored about the edge cell: c b | a b c
  symmetric,  ///< mirrored about the edge: b a | a b c
  edge,       ///< a a | a b c
  wrap,       ///< b c | a b c
};

struct PadOptions {
  Shape before{};  ///< one entry for each axis
  Shape after{};
  PadMode mode = PadMode::constant;
  double value = 0;  ///< a real number: a quantized tensor stores the nearest step
};

Value pad(const Value& x, const PadOptions& options);          ///< Adds cells at the two ends of each axis.
Value concatenate(const std::vector<Value>& parts, int axis);  ///< The parts may differ only in size along `axis`.
/// Takes the slices `indices` (i32 or i64) along `axis`. A negative index counts from the back, and one that is
/// still out of range is clamped.
Value gather(const Value& x, const Value& indices, int axis = 0);
/// Takes one element for each of `indices`, which have the rank of `x`: result[i, j] = x[i, indices[i, j]] for axis 1.
Value gather_elements(const Value& x, const Value& indices, int axis);

}  // namespace fusecl
