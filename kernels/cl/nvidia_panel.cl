// The GEMM loop for many rows of a short depth, on NVIDIA's matrix units. A block's columns of the right operand, its
// panel, stay in local memory. The teams take bands of 64 rows, each through a ring of its own:
//
//     local memory   | panel: CHUNKS right chunks | team 0: STAGES left chunks | team 1: STAGES left chunks |
//
// A team waits for no other, so one's epilogue runs beside another's products. Its copies stay AHEAD chunks in front,
// also from one band into the next. The bands are dealt out in turns, so that the device as a whole moves through the
// result in order.
//
// BLOCK_M, BLOCK_N, STAGES
// IS_BACKWARDS   whether that order starts at the last row

#define AHEAD (STAGES - 1 - OVERLAPS)
#define NEXT_STAGE(stage) ((stage) == STAGES - 1 ? 0 : (stage) + 1)
#define ALL_BANDS CEIL_DIV(M, CREW_ROWS)
#define BANDS_IN_TURN (BLOCKS_M * (GROUP_SIZE / CREW_SIZE))
#define FIRST_ROW(band) ((IS_BACKWARDS ? ALL_BANDS - 1 - (band) : (band)) * CREW_ROWS)

/// The left chunk that a team asks for next.
typedef struct {
  Index band;
  int chunk;
  int stage;
} Cursor;

/// Makes one batch of copies, which is empty behind the last band.
INLINE void fetch_next(Operands o, Feed* feed, Cursor* next, Index batch, uint ring) {
  if (next->band < ALL_BANDS) fetch_lhs(o, feed, next->chunk, ring + next->stage * LHS_CHUNK_BYTES);
  commit_copies();
  next->stage = NEXT_STAGE(next->stage);
  if (++next->chunk < CHUNKS) return;
  next->chunk = 0;
  next->band += BANDS_IN_TURN;
  aim_at_rows(o, feed, batch, FIRST_ROW(next->band));
}

/// WAIT_FOR_CHUNKS for one team. Barriers 0 and 1 are a chain's.
INLINE void wait_for_chunk(int team) {
  WAIT_FOR_COPIES(AHEAD - 1);
  PUBLISH_LOCAL_MEMORY();
  __asm__ volatile("bar.sync %0, %1;" ::"r"(2 + team), "n"(CREW_SIZE) : "memory");
}

INLINE void run_tile(Operands o, int block, __local uint4* scratch) {
  const Index block_n = MOD(block, BLOCKS_N);
  const Index batch = BATCHES == 1 ? 0 : DIV(block, BLOCKS_N * BLOCKS_M);
  const int team = TEAM;
  const Index first_band = MOD(DIV(block, BLOCKS_N), BLOCKS_M) + team * BLOCKS_M;
  const uint panel = FIRST_LINE(scratch);
  const uint ring = panel + CHUNKS * RHS_CHUNK_BYTES + team * STAGES * LHS_CHUNK_BYTES;
  Feed feed = make_feed(o, batch, FIRST_ROW(first_band), block_n, 0);

  if (!HAS_CONSTANT_RHS) await_operands(o);
  NO_UNROLL for (int chunk = 0; chunk < CHUNKS; ++chunk) fetch_rhs(&feed, chunk, panel + chunk * RHS_CHUNK_BYTES);
  commit_copies();
  if (HAS_CONSTANT_RHS) await_operands(o);
  Cursor next = {first_band, 0, 0};
  NO_UNROLL for (int chunk = 0; chunk < AHEAD; ++chunk) fetch_next(o, &feed, &next, batch, ring);
  WAIT_FOR_CHUNKS(AHEAD);

  int stage = 0;
  NO_UNROLL for (Index band = first_band; band < ALL_BANDS; band += BANDS_IN_TURN) {
    Sums sums, totals;
    open_sums(&sums, &totals);
    NO_UNROLL for (int chunk = 0; chunk < CHUNKS; ++chunk, stage = NEXT_STAGE(stage)) {
      wait_for_chunk(team);
      if (OVERLAPS) fetch_next(o, &feed, &next, batch, ring);
      start_products(&sums, ring + stage * LHS_CHUNK_BYTES, panel + chunk * RHS_CHUNK_BYTES);
      if (!OVERLAPS) fetch_next(o, &feed, &next, batch, ring);
      close_chunk(&sums, &totals);
    }
    close_sums(&sums, &totals);
    finish_tile(o, &feed, &totals, batch, FIRST_ROW(band) + TILE_ROW, block_n, TILE_COLUMN);
  }
}
