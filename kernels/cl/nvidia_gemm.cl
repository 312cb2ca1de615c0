// The GEMM loop for NVIDIA's matrix units. A work-group computes a block of the result, from the chunks that
// nvidia_feed.cl brings.
//
// PRODUCT_ROW, STORES_IN_SCRATCH   as in gemm_local.cl
// IS_PRODUCT_ROW(o, m)             whether row `m` exists

#define BLOCKS_M CEIL_DIV(M, BLOCK_M)
#define BLOCKS_N CEIL_DIV(N, BLOCK_N)
// Copies are asked for while products run: those of the chunk before if they overlap, else this one's. But a loader
// that goes through registers may call a function, which no product may run across.
#define FETCHES_FIRST (OVERLAPS || LHS_COPY_BYTES == 0)

// A small block multiplies a chunk sooner than it can wait for one, so it waits only once.
#define WAITS_ONCE (PART_CHUNKS <= STAGES && BLOCK_M * BLOCK_N <= 4096)
#if WAITS_ONCE && OVERLAPS
#define CHUNK_UNROLL UNROLL
#else
#define CHUNK_UNROLL NO_UNROLL
#endif

/// `lhs` and `rhs` are where this work-item's bands start in the first stage.
INLINE void multiply_part(Operands o, const Feed* feed, uint lhs, uint rhs, Sums* totals) {
  Sums sums;
  clear_sums(&sums);
  clear_sums(totals);
  pin_sums(&sums);
  if (WAITS_ONCE) WAIT_FOR_CHUNKS(0);
  CHUNK_UNROLL for (int chunk = 0; chunk < PART_CHUNKS; ++chunk) {
    if (!WAITS_ONCE) WAIT_FOR_CHUNKS(AHEAD - 1);
    if (!WAITS_ONCE && FETCHES_FIRST) fetch_ahead(o, feed, chunk);
    const uint stage = MOD(chunk, STAGES) * STAGE_BYTES;
    start_products(&sums, lhs + stage, rhs + stage);
    if (!WAITS_ONCE && !FETCHES_FIRST) fetch_ahead(o, feed, chunk);
#if !OVERLAPS
    WAIT_FOR_PRODUCTS(0);
#elif !WAITS_ONCE
    WAIT_FOR_PRODUCTS(1);
#endif
#if FORMAT == FORMAT_F32
    // Across chunks the ordinary units add, which round to nearest.
    pin_sums(&sums);
    FOR_EACH_BAND_SUM(band, i) totals->bands[band][i] += sums.bands[band][i];
#endif
  }
#if FORMAT != FORMAT_F32
  WAIT_FOR_PRODUCTS(0);
  pin_sums(&sums);
  *totals = sums;
#endif
}

#if FORMAT == FORMAT_F32

INLINE float unpack_rhs(const Feed* feed, Index piece, int word, int column) {
  __global const float* high = (__global const float*)feed->rhs + DIV(piece, 8) * (RHS_CHUNK_BYTES / 4) +
                               place_of_piece(line_of_column(column), MOD(piece, 8)) / 4 + word;
  const float low = high[PLANE_BYTES / 4];
  return *high == *high ? (*high + low) * (1 / SPLIT_SCALE) : low;
}

/// One vector of the part's sums in plain f32.
INLINE Sum plain_sum(Operands o, const Feed* feed, LhsRow row, int column) {
  Sum sum = (Sum)(0);
  const Index end = min((feed->first_chunk + PART_CHUNKS) * 8, (Index)PIECES);
  NO_UNROLL for (Index piece = feed->first_chunk * 8; piece < end; ++piece) {
    Words lhs = load_lhs_words(o, row, piece, false);
    NO_UNROLL for (int word = 0; word < 4; ++word, lhs = lhs.yzwx) {
      UNROLL for (int lane = 0; lane < WIDTH; ++lane)((float*)&sum)[lane] +=
          lhs.x * unpack_rhs(feed, piece, word, column + lane);
    }
  }
  return sum;
}

/// Takes the scale out of `tile`. Infinities, NaN and numbers too large to scale have each left a sum that is not
/// finite, and then the work-item computes its tile again in plain f32. That is rare, so its code is kept short.
INLINE void unscale(Operands o, const Feed* feed, Tile* tile, Index batch, Index m, int column) {
  Sum zeros = (Sum)(0);
  FOR_EACH_SUM(i, j) {
    zeros += tile->sums[i][j] * 0.0f;
    tile->sums[i][j] *= 1 / (SPLIT_SCALE * SPLIT_SCALE);
  }
  if (all(zeros == 0)) return;

  Sum again[TILE_M * VECTORS];
  NO_UNROLL for (int index = 0; index < TILE_M * VECTORS; ++index) {
    const int i = index / VECTORS;
    const LhsRow row = lhs_row(batch, PRODUCT_ROW(o, m + i / 2 * 64 + i % 2));
    again[index] = plain_sum(o, feed, row, column + index % VECTORS * 4 * WIDTH);
  }
  FOR_EACH_SUM(i, j) tile->sums[i][j] = again[i * VECTORS + j];
}

#endif

INLINE void run_tile(Operands o, int block, __local uint4* scratch) {
  const Index block_n = MOD(block, BLOCKS_N);
  const Index block_m = MOD(DIV(block, BLOCKS_N), BLOCKS_M) * BLOCK_M;
  // A depth is only shared out where there is one batch, and the parts' sums are stored as batches are.
  const Index layer = BATCHES * PARTS == 1 ? 0 : DIV(block, BLOCKS_N * BLOCKS_M);
  const Index batch = PARTS == 1 ? layer : 0;

  Feed feed;
  FOR_EACH_SLOT(turn, slot, LHS_SLOTS) {
    feed.rows[turn] = lhs_row(batch, PRODUCT_ROW(o, block_m + DIV(slot, 8)));
    feed.has_row[turn] = IS_PRODUCT_ROW(o, block_m + DIV(slot, 8));
  }
  feed.first_chunk = PARTS == 1 ? 0 : layer * PART_CHUNKS;
  feed.rhs = packed_rhs(o, batch, block_n * (CHUNKS * RHS_CHUNK_BYTES / 4));
  feed.ring = FIRST_LINE(scratch);
  feed.item = LOCAL_ID;

  const int team = GROUP_SIZE == 128 ? 0 : warp_wide(DIV(LOCAL_ID, 128));
  const int band_m = DIV(team, BLOCK_N / BAND_N) * BANDS * 64;
  const int band_n = MOD(team, BLOCK_N / BAND_N) * BAND_N;
  const Index m = block_m + band_m + WARP * 16 + LANE / 4 * 2;
  const int column = band_n + LANE % 4 * WIDTH;
  open_feed(o, &feed);
  Sums sums;
  multiply_part(o, &feed, feed.ring + band_m * LINE_BYTES, feed.ring + LHS_CHUNK_BYTES + band_n * LINE_BYTES, &sums);
  if (STORES_IN_SCRATCH) barrier(CLK_LOCAL_MEM_FENCE);

  Tile tile;
  to_tile(&sums, &tile);
#if FORMAT == FORMAT_F32
  unscale(o, &feed, &tile, batch, m, column);
#endif
  UNROLL for (int band = 0; band < BANDS; ++band) {
    finish_rows(o, &tile, 2 * band, layer, m + band * 64, 0, block_n * BLOCK_N + column, 4 * WIDTH);
  }
}
