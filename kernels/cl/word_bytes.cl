// Makes the words that dot products take from four rows of 8-bit integers.
//
// Sum                               a vector of ints
// read_bytes(o, batch, k, column)   a Sum of one row's integers

INLINE Sum read_words(Operands o, Index batch, Index word, Index column) {
  Sum words = (Sum)(0);
  UNROLL for (int i = 0; i < 4; ++i) words |= (read_bytes(o, batch, 4 * word + i, column) & 255) << (8 * i);
  return words;
}
