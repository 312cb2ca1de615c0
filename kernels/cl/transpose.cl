// An element-wise kernel with an operand that runs across the result's memory. A visit moves a square through
// registers, so that both sides are moved in whole vectors. Neighbouring visits share cache lines on both sides.
//
// ALONG, ACROSS                          the extents along the result's memory, and along the operand's
// STRIP                                  the squares along the result's memory that are visited in a row
// SQUARE, Line, transpose                from square.cl, for the operand's elements
// read_across(o, place, along, across)   a Line; `place` runs through all other axes
// address_across(o, ...)                 where it lies
// finish(o, place, along, across, line)  the epilogue and the store
// FINISH_UNROLL                          a processor's prefetcher follows a row only if it has an instruction to itself

#define STRIPS CEIL_DIV(ALONG, STRIP* SQUARE)
#define SQUARES_ACROSS CEIL_DIV(ACROSS, SQUARE)

INLINE void visit(Operands o, Index row, Index column) {
  const Index across = MOD(row, SQUARES_ACROSS) * SQUARE;
  const Index first = MOD(DIV(row, SQUARES_ACROSS), STRIPS) * (STRIP * SQUARE);
  const Index place = DIV(row, SQUARES_ACROSS * STRIPS);
  NO_UNROLL for (Index along = first; along < first + STRIP * SQUARE && along < ALONG; along += SQUARE) {
    Line lines[SQUARE];
    UNROLL for (int i = 0; i < SQUARE; ++i) {
      const Index line = along + i < ALONG ? along + i : along;
      // A strip has more lines than the processor follows by itself.
      if (SQUARES_ACROSS > 8) PREFETCH(address_across(o, place, line, across) + 128);
      lines[i] = read_across(o, place, line, across);
    }
    transpose(lines);
    FINISH_UNROLL for (int i = 0; i < SQUARE; ++i) {
      if (ACROSS % SQUARE == 0 || across + i < ACROSS) finish(o, place, along, across + i, lines[i]);
    }
  }
}
