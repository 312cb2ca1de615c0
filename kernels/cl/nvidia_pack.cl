// Packs the right operand for the matrix loop, as [batch, block of columns, chunk, plane] times BLOCK_N lines. One
// visit writes one piece. It follows nvidia_layout.cl.
//
// N, RUNS, RUN_LENGTH, PIECE, CHUNKS          as in the loop
// read_element(o, batch, run, position, n)    one element of the source
// PADDING                                     what stands past the ends of runs and columns
// store_packed(o, word, words)

#define PIECES_PER_RUN CEIL_DIV(RUN_LENGTH, PIECE)
#define BLOCKS_N CEIL_DIV(N, BLOCK_N)

INLINE Piece read_piece(Operands o, Index batch, Index piece, Index column) {
  const Index run = DIV(piece, PIECES_PER_RUN);
  Piece elements;
  UNROLL for (int lane = 0; lane < PIECE; ++lane) {
    const Index position = MOD(piece, PIECES_PER_RUN) * PIECE + lane;
    const bool exists = run < RUNS && position < RUN_LENGTH && column < N;
    ((Word*)&elements)[lane] = exists ? read_element(o, batch, run, position, column) : PADDING;
  }
  return elements;
}

INLINE void visit(Operands o, Index chunk, Index slot) {
  // Neighbours take two pieces of each column, so that they use whole sectors however the source lies.
  const int column = MOD(DIV(slot, 2), BLOCK_N);
  const int piece = DIV(slot, 2 * BLOCK_N) * 2 + MOD(slot, 2);
  const Index block = DIV(chunk, CHUNKS);
  const Piece elements =
      read_piece(o, DIV(block, BLOCKS_N), MOD(chunk, CHUNKS) * 8 + piece, MOD(block, BLOCKS_N) * BLOCK_N + column);
  const Index word = chunk * (RHS_CHUNK_BYTES / 4) + place_of_piece(line_of_column(column), piece) / 4;
#if FORMAT == FORMAT_F32
  // The two parts add up to the scaled element exactly. Where there is no such pair, NaN marks the element itself.
  const float4 scaled = elements * SPLIT_SCALE;
  const float4 high = nearest_tf32(scaled);
  const int4 fits = fabs(scaled) < 0x1p127f;
  store_packed(o, word, as_int4(fits ? high : (float4)(NAN)));
  store_packed(o, word + PLANE_BYTES / 4, as_int4(fits ? scaled - high : elements));
#elif FORMAT == FORMAT_TF32
  store_packed(o, word, as_int4(rounded_to_tf32(encode(elements))));
#else
  store_packed(o, word, as_int4(encode(elements)));
#endif
}
