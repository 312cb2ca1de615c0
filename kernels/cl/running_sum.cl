// Running sums along the middle axis of [outer, LENGTH, columns]. One visit goes down a vector of columns.
//
// Sum, ADD
// read_term(o, row, column)   a vector of the operand

INLINE void visit(Operands o, Index outer, Index column) {
  Sum sum = (Sum)(0);
  for (Index row = outer * LENGTH; row < (outer + 1) * LENGTH; ++row) {
    sum = ADD(sum, read_term(o, row, column));
    store_result(o, row, column, epilogue(o, row, column, sum));
  }
}
