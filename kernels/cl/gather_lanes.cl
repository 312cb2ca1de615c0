// Gathers single elements, a vector of them at a time: data [rows, LENGTH] and indices [columns] give [rows, columns].
//
// read_index(o, column)   a vector of indices, resolved into [0, LENGTH)
// DATA, GATHER, LOAD      the data's address, and `gather_all` and `load` of memory.cl
// LANES, Indices, Data    the lanes of a vector, and that many ints and elements

/// Mirrored padding picks neighbours nearly everywhere.
INLINE Data read_data(Operands o, Index row, Indices indices) {
#if LANES > 1
  if (ALL_LANES(indices == indices.s0 + JOIN(LANES_, LANES)))
    return LOAD(DATA + row * LENGTH + indices.s0, 1, LANES, 0);
#endif
  return GATHER(DATA + row * LENGTH, indices);
}

INLINE void visit(Operands o, Index row, Index column) {
  store_result(o, row, column, epilogue(o, row, column, read_data(o, row, read_index(o, column))));
}
