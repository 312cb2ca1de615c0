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
// BAND_BLOCK_M, BAND_BLOCK_N   the same for bands, whose blocks need not be many; they are no smaller
// STAGES_LHS        whether a tile's rows are first copied side by side, as words; else the left operand is a matrix
//                   of words that lhs_address(o, batch, m, k) finds
// READS_WINDOWS_IN_PLACE   whether only the tiles at the picture's edge are staged: runs of a few floats copy slowly
// ROW_SUM_FACTOR    if not 0, it takes the place of RHS_ZERO, negated, and each row is summed only once
// FINISH_UNROLL     for the rows of a tile, where FINISH_ROWS does not take them all at once
// STRETCH           pieces that always lie in one run, and so share its address and its tests

#define BLOCKS_M CEIL_DIV(M, BLOCK_M)
#define BLOCKS_N CEIL_DIV(N, BLOCK_N)
#define CHUNKS CEIL_DIV(PIECES, CHUNK_PIECES)

#if STAGES_LHS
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

/// A window past the end of its line is not inside, so if a tile's last one is, they are all neighbours.
INLINE bool are_all_inside(LhsRow first) {
  return is_inside(first) && is_inside(moved_along(first, TILE_M - 1));
}

INLINE void stage_rows(Operands o, Index batch, Index m, Index first_piece, Word* staged) {
  const LhsRow first = lhs_row(batch, m);
  if (!READS_WINDOWS_IN_PLACE && are_all_inside(first)) {
    STAGE_ROW_UNROLL for (int i = 0; i < TILE_M; ++i)
        stage_row(o, moved_along(first, i), first_piece, true, staged + i * ROW_PITCH);
    return;
  }
  STAGE_ROW_UNROLL for (int i = 0; i < TILE_M; ++i) {
    const LhsRow row = lhs_row(batch, m + i);
    if (READS_WINDOWS_IN_PLACE && is_inside(row)) {
      stage_row(o, row, first_piece, true, staged + i * ROW_PITCH);
    } else {
      stage_row(o, row, first_piece, false, staged + i * ROW_PITCH);
    }
  }
}
#endif

#if READS_WINDOWS_IN_PLACE
INLINE void multiply_windows(Operands o, Tile* tile, LhsRow first, Index batch, Index column, Share ahead) {
  NO_UNROLL for (Index run = 0; run < RUNS; ++run) {
    MULTIPLY_ROWS(LHS + piece_offset(first, run, 0), STRIDE_X * CHANNELS, run * RUN_LENGTH, RUN_LENGTH, ahead)
  }
}
#endif

/// What the right zero point adds to each sum of a row (see gemm_tile.cl), for all of the row's tiles to start from.
INLINE void find_row_terms(LHS_SPACE const Word* lhs, Index depth, Sum terms[SUM_ROWS]) {
  UNROLL for (int i = 0; i < SUM_ROWS; ++i) terms[i] = (Sum)(0);
#if ROW_SUM_FACTOR != 0
  NO_UNROLL for (Index word = 0; word < depth; ++word) {
    UNROLL for (int i = 0; i < TILE_M; ++i) terms[i] =
        MULTIPLY_ADD(terms[i], lhs[i * (Index)ROW_PITCH + word], (Sum)(0x01010101));
  }
  UNROLL for (int i = 0; i < TILE_M; ++i) terms[i] *= ROW_SUM_FACTOR;
#endif
}

/// The epilogue of a tile whose rows start at `m`, of which those before `valid_m` are dropped.
INLINE void finish_tile(Operands o, const Tile* tile, Index batch, Index m, Index valid_m, Index column) {
#if FINISH_ROWS == TILE_M
  finish_rows(o, tile, 0, batch, m, valid_m, column, WIDTH);
#else
  // One vector of columns at a time: the code is shorter, and what its rows share stays in registers.
  Tile sums;
  FOR_EACH_SUM(i, j) sums.sums[i][j] = tile->sums[i][j];
  NO_UNROLL for (int j = 0; j < VECTORS && column + j * WIDTH < N; ++j) {
    Result results[TILE_M];
    const Index its_column = N <= WIDTH ? 0 : column + j * WIDTH;
    FINISH_UNROLL for (int i = 0; i < TILE_M; ++i) {
      results[i] = epilogue(o, RESULT_ROW(IS_NEW(i) ? m + i : valid_m), its_column,
                            exact_sum(o, &sums, i, j, batch, its_column));
    }
    // An old row goes to the first new one, which then overwrites it: a branch would keep the compiler from merging a
    // clamp with its store.
    UNROLL for (int i = 0; i < TILE_M; ++i)
        store_result(o, RESULT_ROW(IS_NEW(i) ? m + i : valid_m), its_column, results[i]);
  }
#endif
}

/// A block of `downs` by `acrosses` tiles, as far as it lies before row `end_m`.
BODY void run_block(Operands o, Index batch, Index block_m, int downs, Index end_m, Index block_n,
                    int acrosses IMAGE_PARAMETER) {
  Tile unfinished[CHUNKS > 1 ? BAND_BLOCK_M / TILE_M : 1][CHUNKS > 1 ? BAND_BLOCK_N / TILE_N : 1];
  for (int chunk = 0; chunk < CHUNKS; ++chunk) {
    const Index first_piece = (Index)chunk * CHUNK_PIECES;
    const Index end_piece = PIECES % CHUNK_PIECES != 0 && chunk == CHUNKS - 1 ? PIECES : first_piece + CHUNK_PIECES;
    const Index first_word = depth_of(first_piece);
    const Index depth = depth_of(end_piece) - first_word;

    for (int down = 0; down < downs && block_m + down * TILE_M < end_m; ++down) {
      // The last tile moves up to end at the last row, and stores only the rows that are new.
      const Index valid_m = block_m + down * TILE_M;
      const Index m = ROWS_OVERLAP && valid_m > end_m - TILE_M ? end_m - TILE_M : valid_m;
#if STAGES_LHS
      Word lhs[TILE_M * ROW_PITCH] __attribute__((aligned(64)));
      const bool is_in_place = READS_WINDOWS_IN_PLACE && are_all_inside(lhs_row(batch, m));
      if (!is_in_place) stage_rows(o, batch, m, first_piece, lhs);
#else
      __global const Word* lhs = lhs_address(o, batch, m, first_word);
#endif
      Sum row_terms[SUM_ROWS];
      find_row_terms(lhs, depth, row_terms);
      NO_UNROLL for (int across = 0; across < acrosses && block_n + across * TILE_N < N; ++across) {
        // The bound changes nothing, but shows the compiler which vectors are always whole.
        const Index column = min(block_n + across * TILE_N, (Index)((N - 1) / TILE_N * TILE_N));
        if (GROUP_SIZE == 1 && chunk == CHUNKS - 1) {
          FOR_EACH_PAIR(i, TILE_M, j, VECTORS) prefetch_epilogue(o, RESULT_ROW(m + i), column + j * WIDTH);
        }
        // What takes this panel's place in the next chunk, or in the next block.
        const Index next_block = column + acrosses * TILE_N < N ? column + acrosses * TILE_N : across * TILE_N;
        const Share ahead = chunk < CHUNKS - 1 ? share_of(o, batch, first_word + depth, depth, column, down, downs)
                                               : share_of(o, batch, 0, depth, next_block, down, downs);
        Tile tile;
        FOR_EACH_SUM(i, j) tile.sums[i][j] = row_terms[i];
#if READS_WINDOWS_IN_PLACE
        if (is_in_place) multiply_windows(o, &tile, lhs_row(batch, m), batch, column, ahead);
        if (!is_in_place)
#endif
          multiply_tile(o, &tile, lhs, batch, first_word, depth, column, ahead IMAGE_ARGUMENT);
        // Adding up chunk by chunk also keeps the rounding error of a long sum small.
        if (chunk > 0) FOR_EACH_SUM(i, j) tile.sums[i][j] += unfinished[down][across].sums[i][j];
        if (chunk < CHUNKS - 1) {
          FOR_EACH_SUM(i, j) unfinished[down][across].sums[i][j] = tile.sums[i][j];
        } else {
          finish_tile(o, &tile, batch, m, valid_m, column);
        }
      }
    }
  }
}

INLINE void run_tile(Operands o, int tile_index, __local uint4* scratch IMAGE_PARAMETER) {
  const Index block = (Index)tile_index * GROUP_SIZE + LOCAL_ID;
  if (GROUP_SIZE > 1 && block >= BATCHES * BLOCKS_M * BLOCKS_N) return;
  run_block(o, BATCHES == 1 ? 0 : DIV(block, BLOCKS_N * BLOCKS_M), MOD(DIV(block, BLOCKS_N), BLOCKS_M) * BLOCK_M,
            BLOCK_M / TILE_M, M, MOD(block, BLOCKS_N) * BLOCK_N, BLOCK_N / TILE_N IMAGE_ARGUMENT);
}

INLINE void run_rows(Operands o, Index first, Index end IMAGE_PARAMETER) {
  const int tiles = CEIL_DIV((int)(end - first), TILE_M);
  const int downs = CEIL_DIV(tiles, CEIL_DIV(tiles, BAND_BLOCK_M / TILE_M));
  NO_UNROLL for (Index m = first; m < end; m += downs * TILE_M) {
    NO_UNROLL for (Index batch = 0; batch < BATCHES; ++batch) {
      NO_UNROLL for (Index n = 0; n < N; n += BAND_BLOCK_N)
          run_block(o, batch, m, downs, end, n, BAND_BLOCK_N / TILE_N IMAGE_ARGUMENT);
    }
  }
}
