// The second step of a GEMM whose depth was shared out among work-groups. It adds their sums in a fixed order, so runs
// repeat bit for bit, and then runs the epilogue.
//
// PARTS, Sum
// read_part(o, part, row, column)

INLINE void visit(Operands o, Index row, Index column) {
  Sum sum = read_part(o, 0, row, column);
  UNROLL for (int part = 1; part < PARTS; ++part) sum += read_part(o, part, row, column);
  store_result(o, row, column, epilogue(o, row, column, sum));
}
