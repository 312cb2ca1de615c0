// The GEMM loop for a few rows, or for a result too small to keep a GPU busy. Reading the right operand is most of the
// work, so the depth is what a work-group shares out: SPLIT work-items each take every SPLIT-th piece, and add their
// tiles up in a fixed order.
//
// BLOCK_N   the columns of a work-group, whose rows are one tile's

#define TILE_N (VECTORS * WIDTH)
#define ITEMS_N (BLOCK_N / TILE_N)
#define SPLIT (GROUP_SIZE / ITEMS_N)
#define BLOCKS_M CEIL_DIV(M, TILE_M)
#define BLOCKS_N CEIL_DIV(N, BLOCK_N)

INLINE void run_tile(Operands o, int block, __local uint4* scratch) {
  const int part = DIV(LOCAL_ID, ITEMS_N);
  const Index column = MOD(block, BLOCKS_N) * BLOCK_N + MOD(LOCAL_ID, ITEMS_N) * WIDTH;
  const Index m = MOD(DIV(block, BLOCKS_N), BLOCKS_M) * TILE_M;
  const Index batch = BATCHES == 1 ? 0 : DIV(block, BLOCKS_N * BLOCKS_M);

  LhsRow rows[TILE_M];
  UNROLL for (int i = 0; i < TILE_M; ++i) rows[i] = lhs_row(batch, min(m + i, (Index)(M - 1)));
  Tile tile;
  clear_tile(&tile);
  for (Index piece = part; piece < PIECES; piece += SPLIT) {
    Word lhs[TILE_M][PIECE_WORDS];
    UNROLL for (int i = 0; i < TILE_M; ++i) store_words(lhs[i], load_lhs_words(o, rows[i], piece, false));
    UNROLL for (int word = 0; word < PIECE_WORDS; ++word) {
      Sum rhs[VECTORS];
      UNROLL for (int j = 0; j < VECTORS; ++j) {
        rhs[j] = read_rhs(o, batch, piece * PIECE_WORDS + word, column + j * ITEMS_N * WIDTH);
      }
      UNROLL for (int i = 0; i < TILE_M; ++i) multiply_row(&tile, i, lhs[i][word], rhs);
    }
  }

#if SPLIT > 1
  // In each round the upper half of the parts hands its tiles to the lower half.
#define SHARED(i, j, item) ((__local Sum*)scratch)[((i)*SUM_VECTORS + (j)) * GROUP_SIZE + (item)]
  UNROLL for (int half_count = SPLIT / 2; half_count > 0; half_count /= 2) {
    if (part >= half_count && part < 2 * half_count) FOR_EACH_SUM(i, j) SHARED(i, j, LOCAL_ID) = tile.sums[i][j];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (part < half_count) FOR_EACH_SUM(i, j) tile.sums[i][j] += SHARED(i, j, LOCAL_ID + half_count * ITEMS_N);
  }
#endif
  if (part == 0) finish_rows(o, &tile, 0, batch, m, 0, column, ITEMS_N * WIDTH);
}
