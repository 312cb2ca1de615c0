// Gathers slices: data [outer, LENGTH, columns] and COUNT indices give [outer, COUNT, columns].
//
// read_index(o, i)            index i, resolved into [0, LENGTH)
// read_data(o, row, column)   a vector of the data

INLINE void visit(Operands o, Index row, Index column) {
  const Index source_row = DIV(row, COUNT) * LENGTH + read_index(o, MOD(row, COUNT));
  store_result(o, row, column, epilogue(o, row, column, read_data(o, source_row, column)));
}
