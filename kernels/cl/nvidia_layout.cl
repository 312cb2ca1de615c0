// How both operands of the matrix loop lie in local memory. The right one is packed in the same form. It follows
// nvidia_split.cl.
//
// A piece is 16 bytes of depth, and a chunk is 8 pieces: one line of 128 bytes for each row on the left, and for each
// column on the right. A line's pieces change places with its number, so that the same piece of 8 neighbouring lines
// covers every bank. `wgmma` knows this as the 128-byte swizzle.
//
//     line 0   0 1 2 3 4 5 6 7
//     line 1   1 0 3 2 5 4 7 6
//     line 2   2 3 0 1 6 7 4 5
//
// Of each 16 x 8 sums, a work-item gets lines g and g + 8 on the left by lines 2q and 2q + 1 on the right, where its
// lane is 4g + q. Rows and columns are dealt to the lines so that these are neighbours in the result. Each work-item
// then holds whole vectors, and stores them without an exchange.
//
// FORMAT           one of the FORMAT_* below
// PLANES           the parts into which a right element is split; each has lines of its own
// WIDTH, BLOCK_N   the columns in a vector, and in a work-group's block

#define FORMAT_INT8 1
#define FORMAT_F16 2
#define FORMAT_TF32 3
#define FORMAT_F32 4

#define LINE_BYTES 128
#define PLANE_BYTES (BLOCK_N * LINE_BYTES)
#define RHS_CHUNK_BYTES (PLANES * PLANE_BYTES)

INLINE uint place_of_piece(int line, int piece) {
  return line * LINE_BYTES + (piece ^ (line & 7)) * 16;
}

INLINE int line_of_row(int row) {
  return (row & ~15) + (row & 1) * 8 + (row >> 1 & 7);
}

INLINE int line_of_column(int column) {
  const int lane = MOD(column, WIDTH);
  return column - MOD(column, 4 * WIDTH) + lane / 2 * 8 + MOD(DIV(column, WIDTH), 4) * 2 + lane % 2;
}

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
