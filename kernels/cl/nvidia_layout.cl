// How both operands of the matrix loop lie in local memory. The right one is packed in the same form.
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
// PLANES           the parts into which a right element is split; each has lines of its own
// WIDTH, BLOCK_N   the columns in a vector, and in a work-group's block

#define LINE_BYTES 128
#define PLANE_BYTES (BLOCK_N * LINE_BYTES)
#define RHS_CHUNK_BYTES (PLANES * PLANE_BYTES)

/// The first address in `scratch` at which lines may start: the swizzle goes by address, and repeats every 8 lines.
#define FIRST_LINE(scratch) (CEIL_DIV(local_address(scratch), 8 * LINE_BYTES) * (8 * LINE_BYTES))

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
