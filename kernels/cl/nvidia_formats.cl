// The forms in which the matrix loop takes its operands. It follows nvidia_split.cl.
//
// FORMAT   one of the FORMAT_* below

#define FORMAT_INT8 1
#define FORMAT_F16 2
#define FORMAT_TF32 3
#define FORMAT_F32 4

/// A piece as the matrix units take it.
INLINE uint4 encode(Piece piece) {
#if FORMAT == FORMAT_INT8
  return as_uint4(CONVERT_VECTOR(uchar16, piece));
#elif FORMAT == FORMAT_F16
  uint4 halves;
  vstorea_half8(piece, 0, (half*)&halves);
  return halves;
#else
  return as_uint4(piece);
#endif
}

INLINE uint4 rounded_to_tf32(uint4 bits) {
  const float4 x = as_float4(bits);
  return as_uint4(x == x ? nearest_tf32(x) : (float4)(NAN));
}
