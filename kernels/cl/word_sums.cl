// The sum of each column of 8-bit integers that lie in words of four, as a product's right operand does.
//
// WORDS, Sum                         the words in a column, and a vector of sums
// read_rhs(o, batch, word, column)   as in gemm_tile.cl
// ADD_DOT                            `add_dot` of dot.cl
// store_sums(o, batch, column, sums)

INLINE void visit(Operands o, Index batch, Index column) {
  Sum sums = (Sum)(0);
  for (Index word = 0; word < WORDS; ++word) sums = ADD_DOT(sums, 0x01010101, read_rhs(o, batch, word, column));
  store_sums(o, batch, column, sums);
}
