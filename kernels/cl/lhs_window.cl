// The left operand of a GEMM, as the windows of a convolution: row m is the window of output pixel m, and the batch
// index is the group. No matrix is ever written. See lhs_matrix.cl for runs and pieces.
//
// A run is the channels of one cell. Where those fill pieces badly, as a photograph's three do, it is a whole line
// of the window instead, which lies just as contiguously in the picture.
//
// IN_*, OUT_*, SIZE_*, STRIDE_*, DILATION_*, PAD_*   the window along Z, Y and X
// CHANNELS, PICTURE_SIZE                             the picture's channels in all groups, and its elements
// RUN_IS_LINE
// LHS, LHS_FILL                                      the picture, and its zero point
// LOAD_PIECE(pointer), GATHER_PIECE                  from memory.cl

#define CELLS_X (RUN_IS_LINE ? 1 : SIZE_X)
#define HAS_WHOLE_PIECES (RUN_LENGTH % PIECE == 0 && !RUN_IS_LINE)
#define SPAN(AXIS) ((SIZE_##AXIS - 1) * DILATION_##AXIS + 1)
#define REACHES_OUTSIDE(AXIS) (PAD_##AXIS > 0 || (OUT_##AXIS - 1) * STRIDE_##AXIS + SPAN(AXIS) > IN_##AXIS)
#define IS_OUTSIDE(AXIS, cell) (REACHES_OUTSIDE(AXIS) && (uint)(cell) >= IN_##AXIS)
#define FITS(AXIS, start) (!REACHES_OUTSIDE(AXIS) || ((start) >= 0 && (start) + SPAN(AXIS) <= IN_##AXIS))

/// The first cell of a window, which may lie in the padding.
typedef struct {
  Index offset;
  int z;
  int y;
  int x;
} LhsRow;

INLINE LhsRow lhs_row(Index group, Index m) {
  LhsRow row;
  row.x = MOD(m, OUT_X) * STRIDE_X - PAD_X;
  row.y = MOD(DIV(m, OUT_X), OUT_Y) * STRIDE_Y - PAD_Y;
  row.z = MOD(DIV(m, OUT_X * OUT_Y), OUT_Z) * STRIDE_Z - PAD_Z;
  const Index item = DIV(m, OUT_X * OUT_Y * OUT_Z);
  row.offset = (((item * IN_Z + row.z) * IN_Y + row.y) * IN_X + row.x) * CHANNELS + group * (CHANNELS / BATCHES);
  return row;
}

/// Only the pieces at the two ends of the picture come here, so it is kept out of the loops.
OUTLINE Piece load_lanes(__global const LhsStored* picture, int offset, int first, int end) {
  const PieceMask lanes = JOIN(LANES_, PIECE);
  return GATHER_PIECE(picture, offset + lanes, lanes >= first && lanes < end, LHS_FILL);
}

/// The window `count` places further along the same line of outputs.
INLINE LhsRow moved_along(LhsRow row, int count) {
  row.offset += count * STRIDE_X * CHANNELS;
  row.x += count * STRIDE_X;
  return row;
}

/// Whether the window and all of its pieces lie in the picture, so that `load_lhs` need not test each.
INLINE bool is_inside(LhsRow row) {
  if (HAS_WHOLE_PIECES) return false;  // Their tests are too cheap to be worth a second path.
  const Index last_run = (((Index)SPAN(Z) - 1) * IN_Y + SPAN(Y) - 1) * IN_X + (CELLS_X - 1) * DILATION_X;
  return FITS(Z, row.z) & FITS(Y, row.y) & (row.x >= 0) & (row.x + SPAN(X) <= IN_X) &
         (row.offset + last_run * CHANNELS + CEIL_DIV(RUN_LENGTH, PIECE) * PIECE <= PICTURE_SIZE);
}

// Where in its window a run starts.
#define RUN_X(run) ((int)MOD(run, CELLS_X) * DILATION_X)
#define RUN_Y(run) ((int)MOD(DIV(run, CELLS_X), SIZE_Y) * DILATION_Y)
#define RUN_Z(run) ((int)DIV(run, CELLS_X * SIZE_Y) * DILATION_Z)

/// Without branches, a GPU tests several rows side by side.
INLINE bool is_padding(LhsRow row, Index run) {
  return IS_OUTSIDE(Z, row.z + RUN_Z(run)) | IS_OUTSIDE(Y, row.y + RUN_Y(run)) |
         (!RUN_IS_LINE && IS_OUTSIDE(X, row.x + RUN_X(run)));
}

INLINE Index piece_offset(LhsRow row, Index run, Index position) {
  return row.offset + (((Index)RUN_Z(run) * IN_Y + RUN_Y(run)) * IN_X + RUN_X(run)) * CHANNELS + position;
}

INLINE Piece load_lhs(Operands o, LhsRow row, Index run, Index position, bool inside) {
  if (!inside && is_padding(row, run)) return (Piece)(LHS_FILL);
  const Index offset = piece_offset(row, run, position);
#if HAS_WHOLE_PIECES
  return LOAD_PIECE(LHS + offset);
#else
  // What lies past the run is either never multiplied, or is an integer and meets a weight of zero.
  if (inside && (RUN_PITCH == RUN_LENGTH || PACK > 1)) return LOAD_PIECE(LHS + offset);
  int first = 0;
  int end = RUN_LENGTH - position;
  if (!inside && RUN_IS_LINE && !FITS(X, row.x)) {
    first = -row.x * CHANNELS - position;
    end = min(end, (int)((IN_X - row.x) * CHANNELS - position));
  }
  if (!inside && (offset < 0 || offset + PIECE > PICTURE_SIZE)) return load_lanes(LHS, offset, first, end);
  // The lanes that do not belong are other cells of the picture, so it is safe to load and then drop them.
  const PieceMask lanes = JOIN(LANES_, PIECE);
  return lanes >= first && lanes < end ? LOAD_PIECE(LHS + offset) : (Piece)(LHS_FILL);
#endif
}
