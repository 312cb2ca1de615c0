// The GEMM loop for NVIDIA's matrix units. A work-group computes a block of the result. Chunks of both operands pass
// through a ring of STAGES buffers in local memory, and the copies run AHEAD chunks in front of the products:
//
//     stage       0           1           2           3
//     chunk       c - 1       c           c + 1       c + 2
//                 finishing   starting    arriving    being asked for
//
// BLOCK_M, BLOCK_N, STAGES
// PARTS, CHUNKS                  the depth has CHUNKS chunks, and each of PARTS work-groups sums a share of them
// OVERLAPS                       whether a chunk's products may still run when those of the next one start
// COPIES_LHS                     whether left pieces (see lhs_matrix.cl) lie in memory as the units take them,
//                                at lhs_piece_address(o, row, run, position), unless is_padding(row, run)
// LHS_PADDING                    a word of left zero points
// packed_rhs(o, batch, word)     an address in the packed right operand (see nvidia_pack.cl)

#define BLOCKS_M CEIL_DIV(M, BLOCK_M)
#define BLOCKS_N CEIL_DIV(N, BLOCK_N)
#define PART_CHUNKS (CHUNKS / PARTS)
#define AHEAD (PART_CHUNKS <= STAGES ? PART_CHUNKS : STAGES - 1 - OVERLAPS)
// Copies are asked for while products run: those of the chunk before if they overlap, else this one's. But a loader
// that goes through registers may call a function, which no product may run across.
#define FETCHES_FIRST (OVERLAPS || !COPIES_LHS)
#define LHS_CHUNK_BYTES (BLOCK_M * LINE_BYTES)
#define STAGE_BYTES (LHS_CHUNK_BYTES + RHS_CHUNK_BYTES)
#define LHS_SLOTS (BLOCK_M * 8)
#define RHS_SLOTS (RHS_CHUNK_BYTES / 16)

/// What one work-item fetches, and where to.
typedef struct {
  LhsRow rows[LHS_SLOTS / GROUP_SIZE];
  Index first_chunk;
  __global const int* rhs;  // the block's first chunk
  uint ring;
} Feed;

INLINE void fetch_lhs_piece(Operands o, LhsRow row, Index piece, uint target) {
  const bool is_in_depth = PIECES == CHUNKS * 8 || piece < PIECES;
  const Index run = DIV(piece, PIECES_PER_RUN);
  const Index position = MOD(piece, PIECES_PER_RUN) * PIECE;
#if COPIES_LHS
  const bool exists = is_in_depth && !is_padding(row, run);
  if (LHS_PADDING != 0 && !exists) {
    store_piece(target, (uint4)(LHS_PADDING));
  } else {
    start_copy(target, lhs_piece_address(o, row, run, position), exists);
  }
#else
  store_piece(target, is_in_depth ? encode(load_lhs(o, row, run, position, false)) : (uint4)(LHS_PADDING));
#endif
}

/// Starts to fetch chunk number `chunk` of the part, if there is one, as one batch of copies.
INLINE void fetch_chunk(Operands o, const Feed* feed, int chunk) {
  if (chunk < PART_CHUNKS) {
    const uint stage = feed->ring + MOD(chunk, STAGES) * STAGE_BYTES;
    const Index depth = feed->first_chunk + chunk;
    __global const int* rhs = feed->rhs + depth * (RHS_CHUNK_BYTES / 4) + LOCAL_ID * 4;
    FOR_EACH_SLOT(turn, slot, RHS_SLOTS) {
      start_copy(stage + LHS_CHUNK_BYTES + slot * 16, rhs + turn * GROUP_SIZE * 4, true);
    }

    const int piece = MOD(LOCAL_ID, 8);
    const uint target = stage + place_of_piece(line_of_row(DIV(LOCAL_ID, 8)), piece);
    if (piece < 2 * STEPS) {
      FOR_EACH_SLOT(turn, slot, LHS_SLOTS) {
        fetch_lhs_piece(o, feed->rows[turn], depth * 8 + piece, target + turn * GROUP_SIZE * 16);
      }
    }
  }
  commit_copies();
}

/// `lhs` and `rhs` are where this work-item's bands start in the first stage.
INLINE void multiply_part(Operands o, const Feed* feed, uint lhs, uint rhs, Sums* totals) {
  Sums sums;
  clear_sums(&sums);
  clear_sums(totals);
  pin_sums(&sums);
  NO_UNROLL for (int chunk = 0; chunk < AHEAD; ++chunk) fetch_chunk(o, feed, chunk);
  NO_UNROLL for (int chunk = 0; chunk < PART_CHUNKS; ++chunk) {
    WAIT_FOR_COPIES(AHEAD - 1);
    PUBLISH_LOCAL_MEMORY();
    barrier(CLK_LOCAL_MEM_FENCE);
    const int next = AHEAD < PART_CHUNKS ? chunk + AHEAD : PART_CHUNKS;
    if (FETCHES_FIRST) fetch_chunk(o, feed, next);
    const uint stage = MOD(chunk, STAGES) * STAGE_BYTES;
    start_products(&sums, lhs + stage, rhs + stage);
    if (!FETCHES_FIRST) fetch_chunk(o, feed, next);
#if OVERLAPS
    WAIT_FOR_PRODUCTS(1);
#else
    WAIT_FOR_PRODUCTS(0);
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

/// Takes the scale out of `tile`. Infinities, NaN and numbers too large to scale have each left a sum that is not
/// finite, and then the work-item computes its tile again in plain f32.
INLINE void unscale(Operands o, const Feed* feed, Tile* tile, Index batch, Index m, int column) {
  Sum zeros = (Sum)(0);
  FOR_EACH_SUM(i, j) {
    zeros += tile->sums[i][j] * 0.0f;
    tile->sums[i][j] *= 1 / (SPLIT_SCALE * SPLIT_SCALE);
  }
  if (all(zeros == 0)) return;

  clear_tile(tile);
  const Index end = min((feed->first_chunk + PART_CHUNKS) * 8, (Index)PIECES);
  NO_UNROLL for (Index piece = feed->first_chunk * 8; piece < end; ++piece) {
    Words lhs[TILE_M];
    UNROLL for (int i = 0; i < TILE_M; ++i) {
      lhs[i] = load_lhs_words(o, lhs_row(batch, min(m + i / 2 * 64 + i % 2, (Index)(M - 1))), piece, false);
    }
    NO_UNROLL for (int word = 0; word < 4; ++word) {
      Sum rhs[VECTORS];
      FOR_EACH_PAIR(j, VECTORS, lane, WIDTH) {
        ((float*)&rhs[j])[lane] = unpack_rhs(feed, piece, word, column + j * 4 * WIDTH + lane);
      }
      UNROLL for (int i = 0; i < TILE_M; ++i) {
        multiply_row(tile, i, lhs[i].x, rhs);
        lhs[i] = lhs[i].yzwx;
      }
    }
  }
}

#endif

INLINE void run_tile(Operands o, int block, __local uint4* scratch) {
  const Index block_n = MOD(block, BLOCKS_N);
  const Index block_m = MOD(DIV(block, BLOCKS_N), BLOCKS_M) * BLOCK_M;
  // A depth is only shared out where there is one batch, and the parts' sums are stored as batches are.
  const Index layer = BATCHES * PARTS == 1 ? 0 : DIV(block, BLOCKS_N * BLOCKS_M);
  const Index batch = PARTS == 1 ? layer : 0;

  Feed feed;
  // Rows past the last one repeat it, and are dropped at the end.
  FOR_EACH_SLOT(turn, slot, LHS_SLOTS) feed.rows[turn] = lhs_row(batch, min(block_m + DIV(slot, 8), (Index)(M - 1)));
  feed.first_chunk = PARTS == 1 ? 0 : layer * PART_CHUNKS;
  feed.rhs = packed_rhs(o, batch, block_n * (CHUNKS * RHS_CHUNK_BYTES / 4));
  // The swizzle goes by address, and repeats every 8 lines.
  feed.ring = CEIL_DIV(local_address(scratch), 8 * LINE_BYTES) * (8 * LINE_BYTES);

  const int team = GROUP_SIZE == 128 ? 0 : uniform(DIV(LOCAL_ID, 128));
  const int band_m = DIV(team, BLOCK_N / BAND_N) * BANDS * 64;
  const int band_n = MOD(team, BLOCK_N / BAND_N) * BAND_N;
  Sums sums;
  multiply_part(o, &feed, feed.ring + band_m * LINE_BYTES, feed.ring + LHS_CHUNK_BYTES + band_n * LINE_BYTES, &sums);

  const Index m = block_m + band_m + WARP * 16 + LANE / 4 * 2;
  const int column = band_n + LANE % 4 * WIDTH;
  Tile tile;
  to_tile(&sums, &tile);
#if FORMAT == FORMAT_F32
  unscale(o, &feed, &tile, batch, m, column);
#endif
  UNROLL for (int band = 0; band < BANDS; ++band) {
    finish_rows(o, &tile, 2 * band, layer, m + band * 64, 0, block_n * BLOCK_N + column, 4 * WIDTH);
  }
}
