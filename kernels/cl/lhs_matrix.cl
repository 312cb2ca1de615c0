// The left operand of a GEMM, as a matrix with any strides.
//
// Every left loader presents a row as RUNS runs of RUN_LENGTH elements, and hands it out in pieces of PIECE
// elements. What a piece holds past the end of its run is the zero point. A matrix has one run.
//
// read_lhs(o, batch, m, k)   a Piece of the matrix

typedef struct {
  Index batch;
  Index m;
} LhsRow;

INLINE LhsRow lhs_row(Index batch, Index m) {
  const LhsRow row = {batch, m};
  return row;
}

INLINE LhsRow moved_along(LhsRow row, int count) {
  row.m += count;
  return row;
}

INLINE bool is_inside(LhsRow row) {
  return true;
}

INLINE Piece load_lhs(Operands o, LhsRow row, Index run, Index position, bool inside) {
  return read_lhs(o, row.batch, row.m, position);
}
