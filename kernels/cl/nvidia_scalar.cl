// Scalar operations on floats that NVIDIA's GPUs have instructions for. It comes before scalar_ops.cl, and takes the
// same macros.

#define HAS_OWN_INSTRUCTIONS
#define FOR_EACH_LANE UNROLL for (int lane = 0; lane < WIDTH; ++lane)

INLINE Vector op_minimum(Vector a, Vector b) {
  FOR_EACH_LANE __asm__("min.NaN.f32 %0, %0, %1;" : "+f"(ELEMENT(a, lane)) : "f"(ELEMENT(b, lane)));
  return a;
}

INLINE Vector op_maximum(Vector a, Vector b) {
  FOR_EACH_LANE __asm__("max.NaN.f32 %0, %0, %1;" : "+f"(ELEMENT(a, lane)) : "f"(ELEMENT(b, lane)));
  return a;
}

INLINE Vector reciprocal(Vector x) {
  FOR_EACH_LANE __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(ELEMENT(x, lane)));
  return x;
}

/// Good to two units in the last place, over the whole range.
INLINE Vector op_coarse_divide(Vector a, Vector b) {
  FOR_EACH_LANE __asm__("div.full.f32 %0, %0, %1;" : "+f"(ELEMENT(a, lane)) : "f"(ELEMENT(b, lane)));
  return a;
}

/// The compiler's own division branches for each lane, and no load starts across a branch. One correction by the
/// remainder also makes a quotient exact if it can be. It is dropped where it meets an infinity or a zero.
INLINE Vector op_divide(Vector a, Vector b) {
  const Vector quotient = op_coarse_divide(a, b);
  const Vector correction = fma(-quotient, b, a) * reciprocal(b);
  return fabs(correction) < fabs(quotient) * 0x1p-20f ? quotient + correction : quotient;
}

INLINE Vector power_of_two(Vector x) {
  FOR_EACH_LANE __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(ELEMENT(x, lane)));
  return x;
}

/// A second factor makes up for the rounding of the exponent.
INLINE Vector op_exp(Vector x) {
  x = op_minimum(op_maximum(x, (Vector)(-100.0f)), (Vector)(100.0f));
  const Vector exponent = x * M_LOG2E_F;
  const Vector rest = fma(exponent, (Vector)(0x1.05c61p-29f), fma(exponent, (Vector)(-0x1.62e43p-1f), x));
  return power_of_two(exponent) * (1.0f + rest);
}

// The coarse forms are good to a few millionths, which is plenty for results that are rounded to half.

INLINE Vector op_coarse_exp(Vector x) {
  return power_of_two(x * M_LOG2E_F);
}

INLINE Vector op_coarse_sigmoid(Vector x) {
  return reciprocal(1.0f + op_coarse_exp(-x));
}

/// The logarithm of 1 - erf is nearly a parabola, and this fit falls without end.
INLINE Vector op_coarse_erf(Vector x) {
  const Vector magnitude = fabs(x);
  Vector p = magnitude * -0.00294415777f + 0.0295900422f;
  p = p * magnitude - 0.148665629f;
  p = p * magnitude - 0.918509365f;
  p = p * magnitude - 1.62788901f;
  return AS(Vector, AS(Mask, 1.0f - power_of_two(p * magnitude)) | (AS(Mask, x) & INT_MIN));
}
