// The transcendental scalar operations, on vectors of float. It follows scalar_ops.cl and takes the same macros.
//
// Those that activations use are written out, because CPU drivers call a function for each, or for each lane. The
// polynomials are minimax fits, good to a few units in the last place.

#ifdef HAS_OWN_INSTRUCTIONS
// Where the result is far smaller than 1 and is taken from 1, its own error hardly counts.
#define SMALL_EXP op_coarse_exp
#else
#define SMALL_EXP op_exp

INLINE Vector op_exp(Vector x) {
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
  const Vector bounded = op_minimum(op_maximum(x, (Vector)(-87.0f)), (Vector)(89.0f));
  const Vector shifted = bounded * M_LOG2E_F + 0x1.8p23f;
  const Vector n = shifted - 0x1.8p23f;
  const Vector r = (bounded - n * 0x1.62e4p-1f) - n * 0x1.7f7d1cp-20f;
  // Twice e^r, times 2^(n - 1): that power of two is a normal float for every n here.
  Vector p = r * 0.0027629116f + 0.01673747226f;
  p = p * r + 0.083336778f;
  p = p * r + 0.333330422f;
  p = p * r + 0.99999988f;
  p = (p * r + 2.0f) * r + 2.0f;
  const Vector power = AS(Vector, (AS(Unsigned, shifted) + 126u) << 23);
  return x < -86.9f ? (Vector)(0.0f) : p * power;
}
#endif

INLINE Vector op_sigmoid(Vector x) {
  return op_divide((Vector)(1.0f), 1.0f + op_exp(-x));
}

INLINE Vector with_sign_of(Vector magnitude, Vector x) {
  return AS(Vector, AS(Mask, magnitude) | (AS(Mask, x) & INT_MIN));
}

INLINE Vector op_erf(Vector x) {
  const Vector square = x * x;
  Vector near = square * 7.8891193e-05f - 0.000802084105f;
  near = near * square + 0.00518953521f;
  near = near * square - 0.0268544443f;
  near = near * square + 0.112836003f;
  near = near * square - 0.37612626f;
  near = near * square + 1.12837911f;
  // From 1 on, the logarithm of 1 - erf is nearly a parabola. From 4 on, erf rounds to 1.
  const Vector magnitude = op_minimum(op_abs(x), (Vector)(4.0f));
  Vector far = magnitude * 0.0001855749f - 0.00293961586f;
  far = far * magnitude + 0.0218053516f;
  far = far * magnitude - 0.103037439f;
  far = far * magnitude - 0.638225615f;
  far = far * magnitude - 1.12704003f;
  far = far * magnitude - 0.000353708921f;
  return magnitude < 1.0f ? near * x : with_sign_of(1.0f - SMALL_EXP(far), x);
}

#if ON_CPU
INLINE Vector within(Vector x, float bound) {
  return op_minimum(op_maximum(x, (Vector)(-bound)), (Vector)(bound));
}

INLINE Vector op_tanh(Vector x) {
  // The quotient passes 1 just before the bound.
  const Vector bounded = within(x, 10.0f);
  const Vector square = bounded * bounded;
  Vector p = square * 1.34198226e-08f + 2.0661264e-05f;
  Vector q = square * 7.80472988e-07f + 0.000329103845f;
  p = (p * square + 0.00349899614f) * square + 0.133839801f;
  q = (q * square + 0.0258902069f) * square + 0.46717301f;
  return within((p * square + 1.0f) * bounded / (q * square + 1.0f), 1.0f);
}

/// ln((1 + s) / (1 - s)), for |s| up to 1/3.
INLINE Vector log_of_ratio(Vector s) {
  const Vector square = s * s;
  Vector p = square * (2.0f / 13) + 2.0f / 11;
  p = p * square + 2.0f / 9;
  p = p * square + 2.0f / 7;
  p = p * square + 2.0f / 5;
  p = p * square + 2.0f / 3;
  return p * square * s + 2.0f * s;
}

INLINE Vector op_softplus(Vector x) {
  const Vector small = op_exp(-op_abs(x));
  return op_maximum(x, (Vector)(0.0f)) + log_of_ratio(small / (2.0f + small));
}

INLINE Vector op_expm1(Vector x) {
  Vector p = x * (1.0f / 5040) + 1.0f / 720;
  p = p * x + 1.0f / 120;
  p = p * x + 1.0f / 24;
  p = p * x + 1.0f / 6;
  p = p * x + 0.5f;
  return op_abs(x) < 0.35f ? (p * x + 1.0f) * x : op_exp(x) - 1.0f;
}

OUTLINE Vector any_power(Vector base, Vector exponent) {
  return pow(base, exponent);
}

INLINE Vector op_pow(Vector base, Vector exponent) {
  // base = m * 2^k, with m within a factor of sqrt(2) from 1.
  const Mask k = AS(Mask, AS(Unsigned, base) - 0x3f3504f3u) >> 23;
  const Vector m = AS(Vector, AS(Unsigned, base) - (AS(Unsigned, k) << 23));
  // exponent * k = n + rest. The exponent's upper half times k is exact, so a large n costs the rest no precision.
  const Vector upper = AS(Vector, AS(Mask, exponent) & -4096);
  const Vector shifted = upper * CONVERT(Vector, k) + 0x1.8p23f;
  const Vector n = shifted - 0x1.8p23f;
  const Vector rest = (upper * CONVERT(Vector, k) - n) + (exponent - upper) * CONVERT(Vector, k);
  const Vector power = op_exp(rest * M_LN2_F + exponent * log_of_ratio((m - 1.0f) / (m + 1.0f))) *
                       AS(Vector, (AS(Unsigned, shifted) + 127u) << 23);
  const Mask is_plain = base >= FLT_MIN && base <= FLT_MAX && op_abs(exponent) <= 8.0f && op_abs(n) <= 120.0f;
#if WIDTH > 1
  if (ALL_LANES(is_plain)) return power;
#endif
  return is_plain ? power : any_power(base, exponent);
}
#else
INLINE Vector op_tanh(Vector x) {
  const Vector magnitude = op_abs(x);
  const Vector square = x * x;
  Vector p = square * -0.00571703631f + 0.0206505787f;
  p = p * square - 0.0537434965f;
  p = p * square + 0.133314908f;
  p = p * square - 0.333332837f;
  const Vector far = 1.0f - op_divide((Vector)(2.0f), op_exp(2.0f * magnitude) + 1.0f);
  return magnitude < 0.625f ? p * square * x + x : with_sign_of(far, x);
}

INLINE Vector op_softplus(Vector x) {
  return op_maximum(x, (Vector)(0.0f)) + log1p(op_exp(-op_abs(x)));
}

INLINE Vector op_expm1(Vector x) {
  return expm1(x);
}

INLINE Vector op_pow(Vector base, Vector exponent) {
  return pow(base, exponent);
}
#endif

INLINE Vector op_log(Vector x) {
  return log(x);
}

INLINE Vector op_sqrt(Vector x) {
  return sqrt(x);
}

INLINE Vector op_rsqrt(Vector x) {
  return rsqrt(x);
}

INLINE Vector op_sin(Vector x) {
  return sin(x);
}

INLINE Vector op_cos(Vector x) {
  return cos(x);
}
