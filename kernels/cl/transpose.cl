// An element-wise kernel with an operand that runs across the result's memory. A visit moves a square through
// registers, so that both sides are moved in whole vectors. Neighbouring visits share cache lines on both sides.
//
// ALONG, ACROSS                          the extents along the result's memory, and along the operand's
// STRIP                                  the squares along the result's memory that are visited in a row
// SQUARE, Line                           the side of a square, and a vector of that many of the operand's elements
// ZIP_LOW(a, b), ZIP_HIGH(a, b)          the lanes of a and b in turns, from their lower or their upper halves
// read_across(o, place, along, across)   a Line; `place` runs through all other axes
// finish(o, place, along, across, line)  the epilogue and the store

#define STRIPS CEIL_DIV(ALONG, STRIP* SQUARE)
#define SQUARES_ACROSS CEIL_DIV(ACROSS, SQUARE)

/// Each round moves one bit of an element's lane into the number of its line, and one the other way.
INLINE void transpose(Line lines[SQUARE]) {
  UNROLL for (int round = 1; round < SQUARE; round *= 2) {
    Line before[SQUARE];
    UNROLL for (int i = 0; i < SQUARE; ++i) before[i] = lines[i];
    UNROLL for (int i = 0; i < SQUARE / 2; ++i) {
      lines[2 * i] = ZIP_LOW(before[i], before[SQUARE / 2 + i]);
      lines[2 * i + 1] = ZIP_HIGH(before[i], before[SQUARE / 2 + i]);
    }
  }
}

INLINE void visit(Operands o, Index row, Index column) {
  const Index across = MOD(row, SQUARES_ACROSS) * SQUARE;
  const Index first = MOD(DIV(row, SQUARES_ACROSS), STRIPS) * (STRIP * SQUARE);
  const Index place = DIV(row, SQUARES_ACROSS * STRIPS);
  NO_UNROLL for (Index along = first; along < first + STRIP * SQUARE && along < ALONG; along += SQUARE) {
    Line lines[SQUARE];
    NO_UNROLL for (int i = 0; i < SQUARE; ++i) {
      lines[i] = read_across(o, place, along + i < ALONG ? along + i : along, across);
    }
    transpose(lines);
    NO_UNROLL for (int i = 0; i < SQUARE && across + i < ACROSS; ++i) finish(o, place, along, across + i, lines[i]);
  }
}
