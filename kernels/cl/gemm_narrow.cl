// A product of floats with up to four columns, on a CPU. They would leave most lanes idle, so vectors lie along the
// depth instead, and the lanes of each sum are added up at the end.
//
// read_weights(o, column, k)   a Piece of a column, whose runs are padded with zeros to whole pieces

INLINE float sum_of_lanes(Piece sums) {
#if PIECE == 16
  const float4 four = (sums.lo + sums.hi).lo + (sums.lo + sums.hi).hi;
#elif PIECE == 8
  const float4 four = sums.lo + sums.hi;
#else
  const float4 four = sums;
#endif
  return (four.lo + four.hi).x + (four.lo + four.hi).y;
}

INLINE Sum multiply_row_by_columns(Operands o, LhsRow row, bool inside) {
  Piece sums[N];
  UNROLL for (int column = 0; column < N; ++column) sums[column] = (Piece)(0);
  PIECE_UNROLL for (Index piece = 0; piece < PIECES; ++piece) {
    const Piece lhs = load_lhs_words(o, row, piece, inside);
    UNROLL for (int column = 0; column < N; ++column) sums[column] += lhs * read_weights(o, column, piece * PIECE);
  }
  Sum result = (Sum)(0);
  UNROLL for (int column = 0; column < N; ++column) result =
      JOIN(LANES_, WIDTH) == column ? (Sum)(sum_of_lanes(sums[column])) : result;
  return result;
}

BODY void run_rows(Operands o, Index first, Index end) {
  NO_UNROLL for (Index m = first; m < end; ++m) {
    const LhsRow row = lhs_row(0, m);
    const Sum sum = is_inside(row) ? multiply_row_by_columns(o, row, true) : multiply_row_by_columns(o, row, false);
    store_result(o, m, 0, epilogue(o, m, 0, sum));
  }
}

INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  run_rows(o, (Index)tile * BLOCK_M, min((Index)(tile + 1) * BLOCK_M, (Index)M));
}
