// The operators of the graph API.
//
// Each appends nodes to the graph of its operands and infers the result's shape. A mistake throws `InvalidError`
// at once, naming the operator and the shapes. Pictures are channels-last. A negative axis counts from the back.
// Element-wise operators broadcast as NumPy's do, and take operands of one type.
#pragma once

#include <fusecl/graph.h>

#include <optional>
#include <vector>

namespace fusecl {

// Products ------------------------------------------------------------------------------------------------------------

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

Value resize_bilinear(const Value& x, int64_t height, int64_t width,
                      ResizeCoordinates coordinates = ResizeCoordinates::half_pixel);

// Normalisation and reductions ----------------------------------------------------------------------------------------

/// (x - mean) / sqrt(variance + epsilon) * scale + offset, each with one value for each channel.
Value batch_norm(const Value& x, const Value& mean, const Value& variance, const Value& scale, const Value& offset,
                 float epsilon = 1e-5F);

struct SoftmaxOptions {
  int axis = -1;
  float beta = 1;  ///< multiplies the logits
};

Value softmax(const Value& x, const SoftmaxOptions& options = {});
Value log_softmax(const Value& x, const SoftmaxOptions& options = {});

struct ReduceOptions {
  std::vector<int> axes{};  ///< with none, nothing is reduced
  bool keep_dims = false;
};

Value reduce_sum(const Value& x, const ReduceOptions& options);
Value reduce_mean(const Value& x, const ReduceOptions& options);
Value reduce_product(const Value& x, const ReduceOptions& options);
Value reduce_max(const Value& x, const ReduceOptions& options);
Value reduce_min(const Value& x, const ReduceOptions& options);
/// The i32 index of the first largest or smallest element along `axis`.
Value arg_max(const Value& x, int axis, bool keep_dims = false);
Value arg_min(const Value& x, int axis, bool keep_dims = false);

// Element-wise --------------------------------------------------------------------------------------------------------

/// An operand that may also be a plain number, which takes the type of the other operand.
class Operand {
 public:
  Operand(Value value) : value_(std::move(value)) {}  // NOLINT(google-explicit-constructor)
  Operand(double number) : number_(number) {}         // NOLINT(google-explicit-constructor)

  /// This operand in the graph and the type of `other`. Throws if both are numbers.
  Value beside(const Operand& other) const;

 private:
  Value value_;
  std::optional<double> number_;
};

Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
/// Integers truncate, and give 0 for a divisor of 0.
Value operator/(const Operand& a, const Operand& b);
Value operator-(const Value& x);
Value floor_divide(const Operand& a, const Operand& b);
/// These two, and so `clamp` and `relu`, pass NaN on.
Value minimum(const Operand& a, const Operand& b);
Value maximum(const Operand& a, const Operand& b);
Value pow(const Operand& base, const Operand& exponent);

Value abs(const Value& x);
Value square(const Value& x);
Value sqrt(const Value& x);
Value rsqrt(const Value& x);
Value exp(const Value& x);
Value log(const Value& x);
Value sin(const Value& x);
Value cos(const Value& x);
Value erf(const Value& x);
Value floor(const Value& x);
Value ceil(const Value& x);
/// Ties go to the even number.
Value round(const Value& x);

Value equal(const Operand& a, const Operand& b);
Value not_equal(const Operand& a, const Operand& b);
Value less(const Operand& a, const Operand& b);
Value less_equal(const Operand& a, const Operand& b);
Value greater(const Operand& a, const Operand& b);
Value greater_equal(const Operand& a, const Operand& b);
Value logical_not(const Value& x);
Value logical_and(const Value& a, const Value& b);
Value logical_or(const Value& a, const Value& b);
Value select(const Value& condition, const Operand& if_true, const Operand& if_false);

/// Converts stored values. Floats become integers by truncating and saturating; integers narrow by wrapping around.
Value cast(const Value& x, DataType data_type);

// Activations ---------------------------------------------------------------------------------------------------------

Value clamp(const Value& x, double lowest, double highest);
Value relu(const Value& x);
Value relu6(const Value& x);
/// x where it is not negative, else x * slope. With a number for the slope this is leaky ReLU.
Value prelu(const Operand& x, const Operand& slope);
Value elu(const Value& x, double alpha = 1);
Value softplus(const Value& x);
Value sigmoid(const Value& x);
Value tanh(const Value& x);
/// clamp(alpha * x + beta, 0, 1).
Value hard_sigmoid(const Value& x, double alpha = 1.0 / 6, double beta = 0.5);
Value hard_swish(const Value& x);
Value silu(const Value& x);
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
Value broadcast_to(const Value& x, Shape shape);
/// Repeats `x` along each axis.
Value tile(const Value& x, const Shape& repeats);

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

Value pad(const Value& x, const PadOptions& options);
Value concatenate(const std::vector<Value>& parts, int axis);
/// Takes the slices `indices` (i32 or i64) along `axis`. A negative index counts from the back, and one that is
/// still out of range is clamped.
Value gather(const Value& x, const Value& indices, int axis = 0);

}  // namespace fusecl
