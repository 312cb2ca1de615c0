// Stores the words of word_bytes.cl, for a product with many rows.
//
// WORDS   the words in a column
// store_words(o, batch, word, column, words)

INLINE void visit(Operands o, Index row, Index column) {
  const Index batch = DIV(row, WORDS);
  const Index word = MOD(row, WORDS);
  store_words(o, batch, word, column, read_words(o, batch, word, column));
}
