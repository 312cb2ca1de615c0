// Requantization, on vectors of int. It follows scalar_ops.cl and takes the same macros, and also:
//
// Longs       WIDTH longs
// LongPairs   WIDTH / 2 longs, where WIDTH is above 1

/// (a * b + 2^30) >> bits. With 31 it is the product of two Q31 numbers, with ties rounded upwards.
INLINE Vector rounded_product(Vector a, Vector b, int bits) {
#if WIDTH >= 8
  // CPUs multiply the even lanes into 64 bits in one instruction, and the odd lanes after a shift.
  const LongPairs pairs_a = AS(LongPairs, a);
  const LongPairs pairs_b = AS(LongPairs, b);
  const LongPairs even = (pairs_a << 32 >> 32) * (pairs_b << 32 >> 32) + (1 << 30);
  const LongPairs odd = (pairs_a >> 32) * (pairs_b >> 32) + (1 << 30);
#if WIDTH == 16
  if (bits == 32) return (Vector)(AS(Vector, even).odd, AS(Vector, odd).odd).s08192a3b4c5d6e7f;
#endif
  return (JOIN(LANES_, WIDTH) & 1) == 0 ? AS(Vector, even >> bits) : AS(Vector, odd << (32 - bits));
#else
  return CONVERT(Vector, (CONVERT(Longs, a) * CONVERT(Longs, b) + (1 << 30)) >> bits);
#endif
}

INLINE Vector op_requantize(Vector x, Vector multiplier, Vector shift) {
  const Vector right = op_maximum(op_negate(shift), (Vector)(0));
  const Vector scaled = rounded_product(x << op_maximum(shift, (Vector)(0)), multiplier, 31);
  // Shifting the magnitude rounds ties away from zero, and as an unsigned number it has room for the half step.
  const Unsigned half_step = (Unsigned)(1) << AS(Unsigned, right) >> 1;
  const Vector magnitude = AS(Vector, (AS(Unsigned, op_abs(scaled)) + half_step) >> AS(Unsigned, right));
  return scaled < 0 ? op_negate(magnitude) : magnitude;
}

/// The same for a shift of -2 or less, except that a negative result may be another one that is not above 0. Both
/// roundings then go upwards, so the product's lowest bit plays no part, and its upper half will do.
INLINE Vector op_requantize_positive(Vector x, Vector multiplier, Vector shift) {
  return (rounded_product(x, multiplier, 32) + ((Vector)(1) << (-2 - shift))) >> (-1 - shift);
}
