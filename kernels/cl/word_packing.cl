// Packs four rows of 8-bit integers into a row of the words that dot products take.
//
// WORDS, Sum                        the words in a column, and a vector of ints
// read_bytes(o, batch, k, column)   a Sum of one row's integers
// store_words(o, batch, word, column, words)

INLINE void visit(Operands o, Index row, Index column) {
  const Index batch = DIV(row, WORDS);
  const Index word = MOD(row, WORDS);
  Sum words = (Sum)(0);
  UNROLL for (int i = 0; i < 4; ++i) words |= (read_bytes(o, batch, 4 * word + i, column) & 255) << (8 * i);
  store_words(o, batch, word, column, words);
}
