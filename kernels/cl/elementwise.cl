// A kernel that is all epilogue. With an empty epilogue it is the strided copy, which also packs weights.

INLINE void visit(Operands o, Index row, Index column) {
  store_result(o, row, column, epilogue(o, row, column));
}
