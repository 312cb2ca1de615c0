// Gathers slices: data [outer, LENGTH, columns] and COUNT indices give [outer, COUNT, columns].
//
// read_index(o, i)            index i, resolved into [0, LENGTH)
// read_data(o, row, column)   a vector of the data

#define RowState Index

INLINE Index start_row(Operands o, Index row) {
  return DIV(row, COUNT) * LENGTH + read_index(o, MOD(row, COUNT));
}

INLINE void visit(Operands o, Index row, Index column, Index source_row) {
  store_result(o, row, column, epilogue(o, row, column, read_data(o, source_row, column)));
}
