// The end of every loop for attention.
//
// Line         the floats that the epilogue takes
// ZEROES_NAN   as in attention.cl

/// Stores the result for `sums` of weighted values, whose weights add up to `total`.
INLINE void finish_line(Operands o, Index row, Index column, Line sums, float total) {
  store_result(o, row, column, epilogue(o, row, column, ZEROES_NAN && !(total > 0) ? (Line)(0) : sums * (1 / total)));
}
