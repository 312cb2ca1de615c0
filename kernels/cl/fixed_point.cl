// Requantization, on vectors of int. It follows scalar_ops.cl and takes the same macros, and also:
//
// Longs       WIDTH longs
// LongPairs   WIDTH / 2 longs, where WIDTH is above 1

/// (a * b + 2^30) >> 31: the product of two Q31 numbers, with ties rounded upwards.
INLINE Vector multiply_q31(Vector a, Vector b) {
#if WIDTH >= 8
  // CPUs multiply the even lanes into 64 bits in one instruction, and the odd lanes after a shift.
  const LongPairs pairs_a = AS(LongPairs, a);
  const LongPairs pairs_b = AS(LongPairs, b);
  const LongPairs even = (pairs_a << 32 >> 32) * (pairs_b << 32 >> 32) + (1 << 30);
  const LongPairs odd = (pairs_a >> 32) * (pairs_b >> 32) + (1 << 30);
  return (JOIN(LANES_, WIDTH) & 1) == 0 ? AS(Vector, even >> 31) : AS(Vector, odd << 1);
#else
  return CONVERT(Vector, (CONVERT(Longs, a) * CONVERT(Longs, b) + (1 << 30)) >> 31);
#endif
}

INLINE Vector op_requantize(Vector x, Vector multiplier, Vector shift) {
  const Vector right = op_maximum(op_negate(shift), (Vector)(0));
  const Vector scaled = multiply_q31(x << op_maximum(shift, (Vector)(0)), multiplier);
  // Shifting the magnitude rounds ties away from zero, and as an unsigned number it has room for the half step.
  const Unsigned half_step = (Unsigned)(1) << AS(Unsigned, right) >> 1;
  const Vector magnitude = AS(Vector, (AS(Unsigned, op_abs(scaled)) + half_step) >> AS(Unsigned, right));
  return scaled < 0 ? op_negate(magnitude) : magnitude;
}
