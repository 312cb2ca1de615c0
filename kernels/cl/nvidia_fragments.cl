// Products of fragments that a warp holds in registers, through `mma.sync`. It follows nvidia_split.cl.
//
// The lane 4g + q brings piece q of the rows g (`upper`) and g + 8 (`lower`), and of the column g. It gets the sums of
// those rows with the columns 2q and 2q + 1, the upper row's first.
//
// IS_SPLIT   whether a piece is four floats, or eight halves

/// A product sums over its depth in any order, so any two words of each piece will do for one instruction.
INLINE float4 multiply_words(uint2 upper, uint2 lower, uint2 column, float4 sums) {
  float x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  __asm__ volatile(
#if IS_SPLIT
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
#else
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#endif
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
  return (float4)(x, y, z, w);
}

INLINE float4 multiply_pieces(uint4 upper, uint4 lower, uint4 column, float4 sums) {
  return multiply_words(upper.hi, lower.hi, column.hi, multiply_words(upper.lo, lower.lo, column.lo, sums));
}

#if IS_SPLIT

INLINE float4 piece_from_lane(uint4 bits, int lane) {
  const float4 x = as_float4(bits);
  return (float4)(from_lane(x.x, lane), from_lane(x.y, lane), from_lane(x.z, lane), from_lane(x.w, lane));
}

OUTLINE float4 multiply_plainly(uint4 upper, uint4 lower, uint4 column, float4 sums) {
  NO_UNROLL for (int piece = 0; piece < 4; ++piece) {
    const float4 a = piece_from_lane(upper, LANE / 4 * 4 + piece), b = piece_from_lane(lower, LANE / 4 * 4 + piece);
    const float4 c = piece_from_lane(column, LANE % 4 * 8 + piece),
                 d = piece_from_lane(column, LANE % 4 * 8 + 4 + piece);
    sums += (float4)(dot(a, c), dot(a, d), dot(b, c), dot(b, d));
  }
  return sums;
}

/// As in nvidia_multiply.cl, a sum that is not finite must be computed again with `is_plain`, which is a constant.
INLINE float4 multiply(uint4 upper, uint4 lower, uint4 column, float4 sums, bool is_plain) {
  if (is_plain) return multiply_plainly(upper, lower, column, sums);
  const Parts a = split(upper), b = split(lower), c = split(column);
  const float4 small = multiply_pieces(a.high, b.high, c.low, multiply_pieces(a.low, b.low, c.high, (float4)(0)));
  return multiply_pieces(a.high, b.high, c.high, small) * (1 / (SPLIT_SCALE * SPLIT_SCALE)) + sums;
}

#else

INLINE float4 multiply(uint4 upper, uint4 lower, uint4 column, float4 sums, bool is_plain) {
  return multiply_pieces(upper, lower, column, sums);
}

#endif
