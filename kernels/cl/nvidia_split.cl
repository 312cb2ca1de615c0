// Floats as the matrix units take them: whole as one tf32 number, or split into a high and a low one.

// Before they are split, floats are scaled up so far that the last bit of the smallest one is a normal number.
#define SPLIT_SCALE 0x1p24f

/// The nearest floats with 10 bits of mantissa, which is all that the matrix units read. It may lose a NaN.
INLINE float4 nearest_tf32(float4 x) {
  return as_float4((as_uint4(x) + 0x1000) & ~0x1fffu);
}

/// The two add up to the scaled number exactly. If it is not finite, `low` is NaN.
typedef struct {
  uint4 high;
  uint4 low;
} Parts;

INLINE Parts split(uint4 bits) {
  const float4 scaled = as_float4(bits) * SPLIT_SCALE;
  const Parts parts = {as_uint4(nearest_tf32(scaled)), as_uint4(scaled - nearest_tf32(scaled))};
  return parts;
}
