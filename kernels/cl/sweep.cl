// The loop of every kernel whose results are independent of each other. It calls `visit` once for each row and each
// vector of columns, and neighbouring work-items take neighbouring vectors.
//
// ROWS, COLUMNS, WIDTH              the grid, and the columns in a vector
// ROWS_PER_ITEM, COLUMNS_PER_ITEM   one work-item's part of it
// RowState                          if defined, `visit` takes one last, which `start_row(o, row)` works out once

#define COLUMN_ITEMS CEIL_DIV(COLUMNS, COLUMNS_PER_ITEM)
#define WHOLE_COLUMNS (COLUMNS - COLUMNS % WIDTH)
#ifdef RowState
#define START_ROW const RowState state = start_row(o, row);
#define VISIT(column) visit(o, row, column, state)
#else
#define START_ROW
#define VISIT(column) visit(o, row, column)
#endif

BODY void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index item = (Index)tile * GROUP_SIZE + LOCAL_ID;
  const Index first_row = DIV(item, COLUMN_ITEMS) * ROWS_PER_ITEM;
  const Index first_column = MOD(item, COLUMN_ITEMS) * COLUMNS_PER_ITEM;
  const Index end_column = first_column + COLUMNS_PER_ITEM;
  for (Index row = first_row; row < first_row + ROWS_PER_ITEM && row < ROWS; ++row) {
    START_ROW
    for (Index column = first_column; column < end_column && column < WHOLE_COLUMNS; column += WIDTH) VISIT(column);
    if (WHOLE_COLUMNS < COLUMNS && end_column >= COLUMNS) VISIT(WHOLE_COLUMNS);
  }
}
