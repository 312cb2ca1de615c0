// Turns a square of vectors in registers.
//
// SQUARE, Line                    the side of a square, and a vector of that many elements
// ZIP_LOW(a, b), ZIP_HIGH(a, b)   the lanes of a and b in turns, from their lower or their upper halves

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
