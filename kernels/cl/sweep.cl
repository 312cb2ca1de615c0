// The loop of every kernel whose results are independent of each other. It calls `visit` once for each row and each
// vector of columns, and neighbouring work-items take neighbouring vectors.
//
// ROWS, COLUMNS, WIDTH              the grid, and the columns in a vector
// ROWS_PER_ITEM, COLUMNS_PER_ITEM   one work-item's part of it
// SHARED_ROWS, SHARED_VECTORS       on a GPU, the block that neighbouring work-items cover together; a CPU takes that
//                                   many vectors through all its rows, so that what they share stays in its first cache
// RowState                          if defined, `visit` takes one last, which `start_row(o, row)` works out once
// BAND_ROWS                         the rows of the grid in each row of a band; 0 if bands cut its one row into vectors

#define COLUMN_ITEMS CEIL_DIV(COLUMNS, COLUMNS_PER_ITEM)
#define WHOLE_COLUMNS (COLUMNS - COLUMNS % WIDTH)
#ifdef RowState
#define START_ROW const RowState state = start_row(o, row);
#define VISIT(column) visit(o, row, column, state)
#else
#define START_ROW
#define VISIT(column) visit(o, row, column)
#endif

BODY void visit_all(Operands o, Index first_row, Index rows, Index first_column, Index columns) {
  const Index end_column = first_column + columns;
  for (Index row = first_row; row < first_row + rows && row < ROWS; ++row) {
    START_ROW
    for (Index column = first_column; column < end_column && column < WHOLE_COLUMNS; column += WIDTH) VISIT(column);
    if (WHOLE_COLUMNS < COLUMNS && end_column >= COLUMNS) VISIT(WHOLE_COLUMNS);
  }
}

INLINE void visit_in_passes(Operands o, Index first_row, Index rows, Index first_column, Index columns) {
#if ON_CPU && SHARED_VECTORS > 1
  const Index end = min(first_column + columns, (Index)COLUMNS);
  NO_UNROLL for (Index column = first_column; column < end; column += SHARED_VECTORS * WIDTH)
      visit_all(o, first_row, rows, column, min(end - column, (Index)(SHARED_VECTORS * WIDTH)));
#else
  visit_all(o, first_row, rows, first_column, columns);
#endif
}

INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index item = (Index)tile * GROUP_SIZE + LOCAL_ID;
#if SHARED_ROWS > 1
  const Index block = DIV(item, SHARED_ROWS * SHARED_VECTORS);
  visit_all(o, DIV(block, COLUMN_ITEMS / SHARED_VECTORS) * SHARED_ROWS + MOD(DIV(item, SHARED_VECTORS), SHARED_ROWS), 1,
            (MOD(block, COLUMN_ITEMS / SHARED_VECTORS) * SHARED_VECTORS + MOD(item, SHARED_VECTORS)) * WIDTH, WIDTH);
#else
  visit_in_passes(o, DIV(item, COLUMN_ITEMS) * ROWS_PER_ITEM, ROWS_PER_ITEM,
                  COLUMN_ITEMS == 1 ? 0 : MOD(item, COLUMN_ITEMS) * COLUMNS_PER_ITEM, COLUMNS_PER_ITEM);
#endif
}

INLINE void run_rows(Operands o, Index first, Index end) {
#if BAND_ROWS == 0
  visit_all(o, 0, 1, first * WIDTH, (end - first) * WIDTH);
#else
  visit_in_passes(o, first * BAND_ROWS, (end - first) * BAND_ROWS, 0, CEIL_DIV(COLUMNS, WIDTH) * WIDTH);
#endif
}
