// A 3 x 3 convolution on a CPU by Winograd's F(2 x 2, 3 x 3): 16 products for four pixels, where the window has 36.
//
// A row of the product is a patch: 2 x 2 pixels of the result, which lhs_window.cl loads as a window of 4 x 4 cells
// with a stride of 2. Sums and differences of those cells make 16 runs, each of which is multiplied on its own by the
// matching run of winograd_weights.cl. Sums and differences of the 16 products are the pixels. No pixel takes in a
// cell from outside its own window.
//
// RESULT_Y, RESULT_X   the size of the result; OUT_Y and OUT_X count patches
// BLOCK_M, BLOCK_N     a block, whose runs stay in the cache for all its columns

#define BLOCKS_M CEIL_DIV(M, BLOCK_M)

INLINE void mix_cells(Piece* cells, int stride) {
  const Piece a = cells[0], b = cells[stride], c = cells[2 * stride], d = cells[3 * stride];
  cells[0] = a - c;
  cells[stride] = b + c;
  cells[2 * stride] = c - b;
  cells[3 * stride] = b - d;
}

/// Four products give two values, in the first two places.
INLINE void mix_products(Sum* products, int stride) {
  products[0] += products[stride] + products[2 * stride];
  products[stride] -= products[2 * stride] + products[3 * stride];
}

INLINE void stage_patch(Operands o, LhsRow patch, bool inside, Word* runs) {
  NO_UNROLL for (Index position = 0; position < RUN_LENGTH; position += PIECE) {
    Piece cells[RUNS];
    UNROLL for (int cell = 0; cell < RUNS; ++cell) cells[cell] = load_lhs(o, patch, cell, position, inside);
    UNROLL for (int x = 0; x < 4; ++x) mix_cells(cells + x, 4);
    UNROLL for (int y = 0; y < 4; ++y) mix_cells(cells + 4 * y, 1);
    UNROLL for (int run = 0; run < RUNS; ++run) store_words(runs + run * RUN_LENGTH + position, cells[run]);
  }
}

INLINE void finish_patch(Operands o, Index patch, Index column, Sum products[RUNS]) {
  UNROLL for (int x = 0; x < 4; ++x) mix_products(products + x, 4);
  UNROLL for (int y = 0; y < 2; ++y) mix_products(products + 4 * y, 1);
  const Index x = MOD(patch, OUT_X) * 2;
  const Index y = MOD(DIV(patch, OUT_X), OUT_Y) * 2;
  const Index first_pixel = (DIV(patch, OUT_X * OUT_Y) * RESULT_Y + y) * RESULT_X + x;
  FOR_EACH_PAIR(down, 2, across, 2) {
    if ((down == 1 && RESULT_Y % 2 == 1 && y == RESULT_Y - 1) ||
        (across == 1 && RESULT_X % 2 == 1 && x == RESULT_X - 1))
      continue;
    const Index pixel = first_pixel + down * RESULT_X + across;
    store_result(o, pixel, column, epilogue(o, pixel, column, products[4 * down + across]));
  }
}

/// At most BLOCK_M patches.
BODY void run_block(Operands o, Index first_patch, int patches, Index first_column, Index end_column) {
  const int downs = CEIL_DIV(patches, TILE_M);
  Word lhs[BLOCK_M][ROW_PITCH] __attribute__((aligned(64)));
  // The last patch also fills the rest of its tile.
  NO_UNROLL for (int i = 0; i < downs * TILE_M; ++i) {
    const LhsRow patch = lhs_row(0, first_patch + min(i, patches - 1));
    if (FITS(Y, patch.y) && FITS(X, patch.x)) {
      stage_patch(o, patch, true, lhs[i]);
    } else {
      stage_patch(o, patch, false, lhs[i]);
    }
  }

  NO_UNROLL for (Index column = first_column; column < end_column; column += TILE_N) {
    // The odd place keeps the stores of a tile in different sets of the cache.
    Sum products[BLOCK_M][VECTORS][RUNS + 1];
    NO_UNROLL for (int run = 0; run < RUNS; ++run) {
      NO_UNROLL for (int down = 0; down < downs; ++down) {
        Tile tile;
        clear_tile(&tile);
        // Behind a panel's last run lies the next panel's first.
        multiply_tile(o, &tile, lhs[down * TILE_M] + run * RUN_LENGTH, 0, run * RUN_LENGTH, RUN_LENGTH, column,
                      share_of(o, 0, (run + 1) * RUN_LENGTH, RUN_LENGTH, column, down, downs));
        FOR_EACH_SUM(i, j) products[down * TILE_M + i][j][run] = tile.sums[i][j];
      }
    }
    NO_UNROLL for (int i = 0; i < patches; ++i) {
      NO_UNROLL for (int j = 0; j < VECTORS && column + j * WIDTH < N; ++j) {
        Sum its_products[RUNS];
        UNROLL for (int run = 0; run < RUNS; ++run) its_products[run] = products[i][j][run];
        finish_patch(o, first_patch + i, column + j * WIDTH, its_products);
      }
    }
  }
}

// Neighbouring tiles, which go to the same core, share their weights.
INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index patch = MOD(tile, BLOCKS_M) * BLOCK_M;
  const Index column = DIV(tile, BLOCKS_M) * BLOCK_N;
  run_block(o, patch, min(M - patch, (Index)BLOCK_M), column, min(column + BLOCK_N, (Index)N));
}

/// The rows of a band are lines of patches.
INLINE void run_rows(Operands o, Index first, Index end) {
  NO_UNROLL for (Index patch = first * OUT_X; patch < end * OUT_X; patch += BLOCK_M) {
    run_block(o, patch, min(end * OUT_X - patch, (Index)BLOCK_M), 0, N);
  }
}
