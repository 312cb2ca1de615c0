// The GEMM loop for NVIDIA's matrix units. A work-group computes a block of the result. Chunks of both operands pass
// through a ring of STAGES buffers in local memory, and the copies run AHEAD chunks in front of the products:
//
//     stage       0           1           2           3
//     chunk       c - 1       c           c + 1       c + 2
//                 finishing   starting    arriving    being asked for
//
// BLOCK_M, BLOCK_N, STAGES
// STORES_IN_SCRATCH   as in gemm_local.cl

#define AHEAD (PART_CHUNKS <= STAGES ? PART_CHUNKS : STAGES - 1 - OVERLAPS)
#define STAGE_OF(chunk) (MOD(chunk, STAGES) * (LHS_CHUNK_BYTES + RHS_CHUNK_BYTES))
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

/// Asks for the first AHEAD chunks. Weights set out before the left operand is even computed.
INLINE void fill_ring(Operands o, const Feed* feed, uint ring) {
  if (!HAS_CONSTANT_RHS) await_operands(o);
  NO_UNROLL for (int chunk = 0; chunk < AHEAD; ++chunk)
      fetch_rhs(feed, chunk, ring + STAGE_OF(chunk) + LHS_CHUNK_BYTES);
  if (HAS_CONSTANT_RHS) await_operands(o);
  NO_UNROLL for (int chunk = 0; chunk < AHEAD; ++chunk) {
    fetch_lhs(o, feed, chunk, ring + STAGE_OF(chunk));
    commit_copies();
  }
}

/// Asks for the chunk that is AHEAD of `chunk`, if there is one, as one batch of copies.
INLINE void fetch_ahead(Operands o, const Feed* feed, uint ring, int chunk) {
  if (AHEAD < PART_CHUNKS && chunk + AHEAD < PART_CHUNKS) {
    fetch_rhs(feed, chunk + AHEAD, ring + STAGE_OF(chunk + AHEAD) + LHS_CHUNK_BYTES);
    fetch_lhs(o, feed, chunk + AHEAD, ring + STAGE_OF(chunk + AHEAD));
  }
  commit_copies();
}

/// `lhs` and `rhs` are where this work-item's bands start in the first stage.
INLINE void multiply_part(Operands o, const Feed* feed, uint ring, uint lhs, uint rhs, Sums* totals) {
  Sums sums;
  open_sums(&sums, totals);
  if (WAITS_ONCE) WAIT_FOR_CHUNKS(0);
  CHUNK_UNROLL for (int chunk = 0; chunk < PART_CHUNKS; ++chunk) {
    if (!WAITS_ONCE) WAIT_FOR_CHUNKS(AHEAD - 1);
    if (!WAITS_ONCE && FETCHES_FIRST) fetch_ahead(o, feed, ring, chunk);
    start_products(&sums, lhs + STAGE_OF(chunk), rhs + STAGE_OF(chunk));
    if (!WAITS_ONCE && !FETCHES_FIRST) fetch_ahead(o, feed, ring, chunk);
    if (!WAITS_ONCE || !OVERLAPS) close_chunk(&sums, totals);
  }
  close_sums(&sums, totals);
}

INLINE void run_tile(Operands o, int block, __local uint4* scratch) {
  const Index block_n = MOD(block, BLOCKS_N);
  const Index block_m = MOD(DIV(block, BLOCKS_N), BLOCKS_M) * BLOCK_M;
  // A depth is only shared out where there is one batch, and the parts' sums are stored as batches are.
  const Index layer = BATCHES * PARTS == 1 ? 0 : DIV(block, BLOCKS_N * BLOCKS_M);
  const Feed feed = make_feed(o, PARTS == 1 ? layer : 0, block_m, block_n, PARTS == 1 ? 0 : layer * PART_CHUNKS);
  const uint ring = FIRST_LINE(scratch);
  const int team = TEAM;
  const int band_m = DIV(team, BLOCK_N / BAND_N) * BANDS * 64;
  const int band_n = MOD(team, BLOCK_N / BAND_N) * BAND_N;
  const Index m = block_m + band_m + TILE_ROW;
  const int column = band_n + TILE_COLUMN;

  fill_ring(o, &feed, ring);
  Sums totals;
  multiply_part(o, &feed, ring, ring + band_m * LINE_BYTES, ring + LHS_CHUNK_BYTES + band_n * LINE_BYTES, &totals);
  if (STORES_IN_SCRATCH) barrier(CLK_LOCAL_MEM_FENCE);
  finish_tile(o, &feed, &totals, layer, m, block_n, column);
}
