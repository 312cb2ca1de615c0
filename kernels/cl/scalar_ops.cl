// The scalar operations of graph/ops/elementwise.h, on vectors. Narrow integers and bools (0 or 1) are held as ints.
//
// WIDTH                  the lanes of a Vector
// Scalar, Vector         float, int or long, and WIDTH of them
// Ints, Mask, Unsigned   WIDTH ints; and WIDTH signed and unsigned integers as wide as a Scalar
// IS_FLOAT               whether Scalar is float
// CONVERT                CONVERT_SCALAR or CONVERT_VECTOR
// HAS_OWN_INSTRUCTIONS   defined where nvidia_scalar.cl came first

// A comparison gives 1 on scalars and -1 on vectors.
#define TO_BOOL(comparison) (CONVERT(Ints, comparison) & 1)

INLINE Ints op_equal(Vector a, Vector b) {
  return TO_BOOL(a == b);
}

INLINE Ints op_less(Vector a, Vector b) {
  return TO_BOOL(a < b);
}

INLINE Ints op_less_equal(Vector a, Vector b) {
  return TO_BOOL(a <= b);
}

INLINE Ints op_is_true(Vector x) {
  return TO_BOOL(x != (Vector)(0));
}

INLINE Vector op_select(Ints condition, Vector a, Vector b) {
  return CONVERT(Mask, condition) != 0 ? a : b;
}

#ifndef HAS_OWN_INSTRUCTIONS
// These pass NaN on. With a constant `b`, as in ReLU, they are one instruction.
#if IS_FLOAT && ON_CPU
// So they are between one `a` and the next, as in a reduction.
#define B_IF(condition) b != b ? (Vector)(NAN) : condition ? b : a
#else
#define B_IF(condition) condition || b != b ? b : a
#endif

INLINE Vector op_minimum(Vector a, Vector b) {
  return B_IF(b < a);
}

INLINE Vector op_maximum(Vector a, Vector b) {
  return B_IF(b > a);
}
#endif

#if IS_FLOAT

INLINE Vector op_negate(Vector x) {
  return -x;
}

INLINE Vector op_add(Vector a, Vector b) {
  return a + b;
}

INLINE Vector op_subtract(Vector a, Vector b) {
  return a - b;
}

INLINE Vector op_multiply(Vector a, Vector b) {
  return a * b;
}

#ifndef HAS_OWN_INSTRUCTIONS
INLINE Vector op_divide(Vector a, Vector b) {
  return a / b;
}
#endif

INLINE Vector op_abs(Vector x) {
  return AS(Vector, AS(Mask, x) & INT_MAX);
}

// One instruction each, where PoCL's functions are calls on parts of the vector.
#if TAKES_X86 && __clang_major__ >= 14
#define ROUNDED(function, builtin, x) __builtin_elementwise_##builtin(x)
#else
#define ROUNDED(function, builtin, x) function(x)
#endif

INLINE Vector op_floor(Vector x) {
  return ROUNDED(floor, floor, x);
}

INLINE Vector op_ceil(Vector x) {
  return ROUNDED(ceil, ceil, x);
}

INLINE Vector op_round(Vector x) {
  return ROUNDED(rint, roundeven, x);
}

INLINE Vector op_floor_divide(Vector a, Vector b) {
  return op_floor(a / b);
}

INLINE Vector op_fmod(Vector a, Vector b) {
  return fmod(a, b);
}

INLINE Vector op_prelu(Vector x, Vector slope) {
  return x >= 0.0f ? x : x * slope;
}

/// Towards zero and into [lowest, highest], with NaN as 0.
INLINE Ints op_truncate(Vector x, int lowest, int highest) {
  const Vector raised = op_maximum(x == x ? x : (Vector)(0.0f), (Vector)((float)lowest));
  // INT_MAX is no float, so the upper bound is applied to the integer.
  return raised >= (float)highest ? (Ints)(highest) : CONVERT(Ints, raised);
}

INLINE Vector op_round_to_half(Vector x) {
  ushort bits[WIDTH] __attribute__((aligned(2 * WIDTH)));  // See memory.cl on alignment.
#if WIDTH == 1
  vstore_half(x, 0, (half*)bits);
  return vload_half(0, (const half*)bits);
#else
  JOIN(vstore_half, WIDTH)(x, 0, (half*)bits);
  return JOIN(vload_half, WIDTH)(0, (const half*)bits);
#endif
}

#else

// Signed overflow is undefined, so arithmetic goes through unsigned numbers, which wrap around.

INLINE Vector op_add(Vector a, Vector b) {
  return AS(Vector, AS(Unsigned, a) + AS(Unsigned, b));
}

INLINE Vector op_subtract(Vector a, Vector b) {
  return AS(Vector, AS(Unsigned, a) - AS(Unsigned, b));
}

INLINE Vector op_multiply(Vector a, Vector b) {
  return AS(Vector, AS(Unsigned, a) * AS(Unsigned, b));
}

INLINE Vector op_negate(Vector x) {
  return op_subtract((Vector)(0), x);
}

INLINE Vector op_abs(Vector x) {
  return x < 0 ? op_negate(x) : x;
}

INLINE Vector op_divide(Vector a, Vector b) {
  // CPUs trap on a divisor of 0, and on the lowest integer over -1.
  const Mask traps = b == 0 || b == -1;
  return traps ? op_multiply(a, b) : a / (traps ? (Vector)(1) : b);
}

INLINE Vector op_floor_divide(Vector a, Vector b) {
  const Vector quotient = op_divide(a, b);
  return b != 0 && (a ^ b) < 0 && op_multiply(quotient, b) != a ? quotient - 1 : quotient;
}

INLINE Vector op_logical_not(Vector x) {
  return x ^ 1;
}

INLINE Vector op_logical_and(Vector a, Vector b) {
  return a & b;
}

INLINE Vector op_logical_or(Vector a, Vector b) {
  return a | b;
}

/// Wraps around into the 256 numbers from `lowest` on.
INLINE Vector op_wrap_to_byte(Vector x, int lowest) {
  return (op_subtract(x, (Vector)(lowest)) & 255) + lowest;
}

/// An index into `count` elements: a negative one counts from the back, and what is still outside is clamped.
INLINE Ints op_resolve_index(Vector index, int count) {
  const Vector from_front = index < 0 ? index + count : index;
  return CONVERT(Ints, op_minimum(op_maximum(from_front, (Vector)(0)), (Vector)(count - 1)));
}

#endif
