// Requantization, on vectors of int. It follows scalar_ops.cl and takes the same macros, and also:
//
// Longs       WIDTH longs
// LongPairs   WIDTH / 2 longs, where WIDTH is above 1

/// (a * b + 2^30 + 2^31 * carry) >> bits. With 31 and no carry it is the product of two Q31 numbers, with ties rounded
/// upwards. A carry that many rows share costs nothing.
INLINE Vector rounded_product(Vector a, Vector b, Vector carry, int bits) {
#if ON_CPU && WIDTH >= 8 && defined(__clang__)
  // CPUs multiply the even lanes into 64 bits in one instruction, and the odd lanes after a shift. Only Clang
  // promises which lanes `as_type` joins.
  const LongPairs pairs_a = AS(LongPairs, a);
  const LongPairs pairs_b = AS(LongPairs, b);
  const LongPairs carries = AS(LongPairs, carry);
  const LongPairs even = (pairs_a << 32 >> 32) * (pairs_b << 32 >> 32) + (carries << 32 >> 1 | 1 << 30);
  const LongPairs odd = (pairs_a >> 32) * (pairs_b >> 32) + (carries >> 32 << 31 | 1 << 30);
#if WIDTH == 16
  if (bits == 32) return (Vector)(AS(Vector, even).odd, AS(Vector, odd).odd).s08192a3b4c5d6e7f;
  if (bits == 0) return (Vector)(AS(Vector, even).even, AS(Vector, odd).even).s08192a3b4c5d6e7f;
#endif
  return (JOIN(LANES_, WIDTH) & 1) == 0 ? AS(Vector, even >> bits) : AS(Vector, odd << (32 - bits));
#else
  return CONVERT(Vector, (CONVERT(Longs, a) * CONVERT(Longs, b) + (CONVERT(Longs, carry) << 31 | 1 << 30)) >> bits);
#endif
}

INLINE Vector op_requantize(Vector x, Vector multiplier, Vector shift) {
  const Vector right = op_maximum(op_negate(shift), (Vector)(0));
  const Vector scaled = rounded_product(x << op_maximum(shift, (Vector)(0)), multiplier, (Vector)(0), 31);
  // Shifting the magnitude rounds ties away from zero, and as an unsigned number it has room for the half step.
  const Unsigned half_step = (Unsigned)(1) << AS(Unsigned, right) >> 1;
  const Vector magnitude = AS(Vector, (AS(Unsigned, op_abs(scaled)) + half_step) >> AS(Unsigned, right));
  return scaled < 0 ? op_negate(magnitude) : magnitude;
}

// For a shift to the right and a multiplier that is not negative, both roundings can be added to the product, and its
// upper half shifted. `zero_point` is added in passing, so that the compiler can drop the caller's own addition of it.

INLINE Vector op_requantize_down(Vector x, Vector multiplier, Vector shift, int zero_point) {
  const Vector carry = (Vector)(2 * zero_point + 1) << (-1 - shift);
  // To round its ties away from zero, a negative product loses 2^31, which the lower half may have to borrow.
  const Vector borrow = (x & ~rounded_product(x, multiplier, carry, 0)) >> 31;
  return ((rounded_product(x, multiplier, carry, 32) + borrow) >> (-1 - shift)) - zero_point;
}

/// The same, except that a negative result may be another one that is not above 0.
INLINE Vector op_requantize_positive(Vector x, Vector multiplier, Vector shift, int zero_point) {
  const Vector carry = (Vector)(2 * zero_point + 1) << (-1 - shift);
  return (rounded_product(x, multiplier, carry, 32) >> (-1 - shift)) - zero_point;
}
