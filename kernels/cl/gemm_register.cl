// The GEMM loop for CPUs and mobile GPUs. Work-items do not cooperate: each computes a block of the result, tile by
// tile, a chunk of the depth at a time.
//
//                       BLOCK_N
//                     +----+----+
//              chunk  |    |    |   this part of the right operand stays in the second-level cache,
//            +-----+  +----+----+
//    BLOCK_M |#####|  |tile|    |   one tile's rows of the left operand in the first,
//            |     |  +----+----+   and the tile in registers
//            +-----+  +----+----+
//
// On a mobile GPU the block is one tile and the chunk one piece, and everything is in registers.
//
// BLOCK_M, BLOCK_N, CHUNK_PIECES
// STAGES_LHS        whether a tile's rows are first copied side by side, as words; else the left operand is a matrix
//                   of floats that lhs_address(o, batch, m, k) and LHS_ROW_STRIDE describe
// STRETCH           pieces that always lie in one run, and so share its address and its tests
// PREFETCH_STEP     the bytes to prefetch from rhs_address(o, batch, word, column) for each word of depth, or 0
// IMAGE_PARAMETER   empty, or what passes the right operand's image on, with IMAGE_ARGUMENT: no struct can hold one

#define TILE_N (VECTORS * WIDTH)
#define BLOCKS_M CEIL_DIV(M, BLOCK_M)
#define BLOCKS_N CEIL_DIV(N, BLOCK_N)
#define CHUNKS CEIL_DIV(PIECES, CHUNK_PIECES)

#if STAGES_LHS
#define LHS_SPACE __private
#define ROW_PITCH (CHUNK_PIECES * PIECE_WORDS)

/// A run's last piece may be longer than the rest of the run. The next run then overwrites the excess.
INLINE void stage_row(Operands o, LhsRow row, Index first_piece, bool inside, Word* staged) {
  STAGE_PIECE_UNROLL for (int i = 0; i < CHUNK_PIECES; i += STRETCH) {
    const Index piece = (CHUNKS == 1 ? 0 : first_piece) + i;
    if (PIECES % CHUNK_PIECES != 0 && piece >= PIECES) break;
    Word* target = staged + (depth_of(piece) - depth_of(piece - i));
    UNROLL for (int j = 0; j < STRETCH; ++j) {
      const Index position = (MOD(piece, PIECES_PER_RUN) + j) * PIECE;
      store_words(target + j * PIECE_WORDS, to_words(load_lhs(o, row, DIV(piece, PIECES_PER_RUN), position, inside)));
    }
  }
}

INLINE void stage_rows(Operands o, Index batch, Index m, Index first_piece, Word* staged) {
  // A window past the end of its line is not inside, so if the last one is, they are all neighbours.
  const LhsRow first = lhs_row(batch, m);
  if (is_inside(first) && is_inside(moved_along(first, TILE_M - 1))) {
    STAGE_ROW_UNROLL for (int i = 0; i < TILE_M; ++i)
        stage_row(o, moved_along(first, i), first_piece, true, staged + i * ROW_PITCH);
  } else {
    STAGE_ROW_UNROLL for (int i = 0; i < TILE_M; ++i)
        stage_row(o, lhs_row(batch, m + i), first_piece, false, staged + i * ROW_PITCH);
  }
}
#else
#define LHS_SPACE __global
#define ROW_PITCH LHS_ROW_STRIDE
#endif

/// Weights come from main memory, and a block's first tile would wait for all of them. So each tile prefetches its
/// share of the panel that takes its place in the next chunk, or in the next block.
INLINE __global const char* share_to_prefetch(Operands o, Index batch, Index end_word, Index column, int down) {
#if PREFETCH_STEP > 0
  const bool is_last_chunk = end_word == depth_of(PIECES);
  const Index next_column = !is_last_chunk ? column : column + BLOCK_N < N ? column + BLOCK_N : MOD(column, BLOCK_N);
  return rhs_address(o, batch, is_last_chunk ? 0 : end_word, next_column) +
         down * (CHUNK_PIECES * PIECE_WORDS * PREFETCH_STEP);
#else
  return 0;
#endif
}

INLINE void multiply_tile(Operands o, Tile* tile, LHS_SPACE const Word* lhs, Index batch, Index first_word, Index depth,
                          Index column, __global const char* ahead IMAGE_PARAMETER) {
  DEPTH_UNROLL for (Index word = 0; word < depth; ++word) {
    if (PREFETCH_STEP > 0) PREFETCH(ahead + word * PREFETCH_STEP);
    Sum rhs[VECTORS];
    UNROLL for (int j = 0; j < VECTORS; ++j) rhs[j] = read_rhs(o, batch, first_word + word, column + j * WIDTH);
    UNROLL for (int i = 0; i < TILE_M; ++i) multiply_row(tile, i, lhs[i * (Index)ROW_PITCH + word], rhs);
  }
}

BODY void run_tile(Operands o, int tile_index, __local uint4* scratch IMAGE_PARAMETER) {
  const Index block = (Index)tile_index * GROUP_SIZE + LOCAL_ID;
  const Index block_n = MOD(block, BLOCKS_N) * BLOCK_N;
  const Index block_m = MOD(DIV(block, BLOCKS_N), BLOCKS_M) * BLOCK_M;
  const Index batch = BATCHES == 1 ? 0 : DIV(block, BLOCKS_N * BLOCKS_M);
  if (GROUP_SIZE > 1 && block >= BATCHES * BLOCKS_M * BLOCKS_N) return;

  Tile unfinished[CHUNKS > 1 ? BLOCK_M / TILE_M : 1][CHUNKS > 1 ? BLOCK_N / TILE_N : 1];
  for (int chunk = 0; chunk < CHUNKS; ++chunk) {
    const Index first_piece = (Index)chunk * CHUNK_PIECES;
    const Index end_piece = PIECES % CHUNK_PIECES != 0 && chunk == CHUNKS - 1 ? PIECES : first_piece + CHUNK_PIECES;
    const Index first_word = depth_of(first_piece);
    const Index depth = depth_of(end_piece) - first_word;

    for (int down = 0; down < BLOCK_M / TILE_M && block_m + down * TILE_M < M; ++down) {
      // The last tile moves up to end at the last row, and stores only the rows that are new.
      const Index valid_m = block_m + down * TILE_M;
      const Index m = ROWS_OVERLAP && valid_m > M - TILE_M ? M - TILE_M : valid_m;
#if STAGES_LHS
      Word lhs[TILE_M * ROW_PITCH] __attribute__((aligned(64)));
      stage_rows(o, batch, m, first_piece, lhs);
#else
      __global const Word* lhs = lhs_address(o, batch, m, first_word);
#endif
      NO_UNROLL for (int across = 0; across < BLOCK_N / TILE_N && block_n + across * TILE_N < N; ++across) {
        // The bound changes nothing, but shows the compiler which vectors are always whole.
        const Index column = min(block_n + across * TILE_N, (Index)((N - 1) / TILE_N * TILE_N));
        if (GROUP_SIZE == 1 && chunk == CHUNKS - 1) {
          FOR_EACH_PAIR(i, TILE_M, j, VECTORS) prefetch_epilogue(o, RESULT_ROW(m + i), column + j * WIDTH);
        }
        Tile tile;
        clear_tile(&tile);
        multiply_tile(o, &tile, lhs, batch, first_word, depth, column,
                      share_to_prefetch(o, batch, first_word + depth, column, down) IMAGE_ARGUMENT);
        // Adding up chunk by chunk also keeps the rounding error of a long sum small.
        if (chunk > 0) FOR_EACH_SUM(i, j) tile.sums[i][j] += unfinished[down][across].sums[i][j];
        if (chunk < CHUNKS - 1) {
          FOR_EACH_SUM(i, j) unfinished[down][across].sums[i][j] = tile.sums[i][j];
        } else {
          NO_UNROLL for (int i = 0; i < TILE_M; i += FINISH_ROWS) {
            finish_rows(o, &tile, i, batch, m + i, valid_m, column, WIDTH);
          }
        }
      }
    }
  }
}
