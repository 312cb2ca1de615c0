// The loop of every kernel whose results are independent of each other. It calls `visit` once for each row and each
// vector of columns, and neighbouring work-items take neighbouring vectors.
//
// ROWS, COLUMNS, WIDTH              the grid, and the columns in a vector
// ROWS_PER_ITEM, COLUMNS_PER_ITEM   one work-item's part of it

#define COLUMN_ITEMS CEIL_DIV(COLUMNS, COLUMNS_PER_ITEM)
#define WHOLE_COLUMNS (COLUMNS - COLUMNS % WIDTH)

BODY void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index item = (Index)tile * GROUP_SIZE + LOCAL_ID;
  const Index first_row = DIV(item, COLUMN_ITEMS) * ROWS_PER_ITEM;
  const Index first_column = MOD(item, COLUMN_ITEMS) * COLUMNS_PER_ITEM;
  const Index end_column = first_column + COLUMNS_PER_ITEM;
  for (Index row = first_row; row < first_row + ROWS_PER_ITEM && row < ROWS; ++row) {
    for (Index column = first_column; column < end_column && column < WHOLE_COLUMNS; column += WIDTH) {
      visit(o, row, column);
    }
    if (WHOLE_COLUMNS < COLUMNS && end_column >= COLUMNS) visit(o, row, WHOLE_COLUMNS);
  }
}
