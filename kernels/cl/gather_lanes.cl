// Gathers single elements, a vector of them at a time: data [rows, LENGTH] and indices [columns] give [rows, columns].
//
// read_index(o, column)   a vector of indices, resolved into [0, LENGTH)
// DATA, GATHER            the data's address, and `gather` of memory.cl

INLINE void visit(Operands o, Index row, Index column) {
  store_result(o, row, column, epilogue(o, row, column, GATHER(DATA + row * LENGTH, read_index(o, column), 1, 0)));
}
