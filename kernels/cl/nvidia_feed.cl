// How a chunk of each operand reaches local memory.
//
// CREW_SIZE, CREW_ROWS           the work-items that fetch a left chunk together, and its rows
// PRODUCT_ROW                    as in gemm_local.cl
// IS_PRODUCT_ROW(o, m)           whether row `m` exists
// PARTS, CHUNKS                  the depth has CHUNKS chunks, and each of PARTS work-groups sums a share of them
// LHS_COPY_BYTES                 if left pieces (see lhs_matrix.cl) lie in memory as the units take them, their
//                                alignment; else 0
// lhs_piece_address(o, row, run, position)   where such a piece lies, unless is_padding(row, run)
// HAS_CONSTANT_RHS               whether the right operand was packed before the run
// RHS_IS_PASSING                 whether it should leave the cache before anything else does
// LHS_PADDING                    a word of left zero points
// packed_rhs(o, batch, word)     an address in the packed right operand (see nvidia_pack.cl)

#define PART_CHUNKS (CHUNKS / PARTS)
#define STEPS (PIECES < 8 ? CEIL_DIV(PIECES, 2) : 4)
#define LHS_CHUNK_BYTES (CREW_ROWS * LINE_BYTES)
#define LHS_TURNS (CREW_ROWS * 8 / CREW_SIZE)
#define RHS_SLOTS (RHS_CHUNK_BYTES / 16)
#define BLOCKS_M CEIL_DIV(M, BLOCK_M)
#define BLOCKS_N CEIL_DIV(N, BLOCK_N)

/// What one work-item fetches.
typedef struct {
  LhsRow rows[LHS_TURNS];
  // Rows that do not exist are not fetched: many requests for one line would queue up in the cache.
  bool has_row[LHS_TURNS];
  Index first_chunk;
  __global const int* rhs;  // the block's first chunk
  int item;
} Feed;

INLINE void aim_at_rows(Operands o, Feed* feed, Index batch, Index first) {
  UNROLL for (int turn = 0; turn < LHS_TURNS; ++turn) {
    const Index m = first + DIV(MOD(feed->item, CREW_SIZE) + turn * CREW_SIZE, 8);
    feed->rows[turn] = lhs_row(batch, PRODUCT_ROW(o, m));
    feed->has_row[turn] = IS_PRODUCT_ROW(o, m);
  }
}

INLINE Feed make_feed(Operands o, Index batch, Index m, Index block_n, Index first_chunk) {
  Feed feed;
  feed.first_chunk = first_chunk;
  feed.rhs = packed_rhs(o, batch, block_n * (CHUNKS * RHS_CHUNK_BYTES / 4));
  feed.item = LOCAL_ID;
  aim_at_rows(o, &feed, batch, m);
  return feed;
}

/// The whole work-group takes part.
INLINE void fetch_rhs(const Feed* feed, int chunk, uint lines) {
  const uint target = lines + feed->item * 16;
  __global const int* source = feed->rhs + feed->item * 4 + (feed->first_chunk + chunk) * (RHS_CHUNK_BYTES / 4);
  UNROLL for (int slot = 0; slot < RHS_SLOTS; slot += GROUP_SIZE) {
    if (slot + GROUP_SIZE > RHS_SLOTS && slot + feed->item >= RHS_SLOTS) continue;
#if RHS_IS_PASSING
    start_passing_copy(target, slot * 16, source + slot * 4);
#else
    start_copy(target + slot * 16, source + slot * 4, 16);
#endif
  }
}

INLINE void fetch_lhs_piece(Operands o, LhsRow row, bool has_row, Index chunk, int piece, uint target) {
  const bool is_in_depth = PIECES == CHUNKS * 8 || chunk * 8 + piece < PIECES;
  // Where a chunk lies in one run, all work-items find the same one.
  const Index run = RUNS == 1                 ? 0
                    : PIECES_PER_RUN % 8 == 0 ? DIV(chunk, CEIL_DIV(PIECES_PER_RUN, 8))
                                              : DIV(chunk * 8 + piece, PIECES_PER_RUN);
  const Index position = (chunk * 8 + piece - run * PIECES_PER_RUN) * PIECE;
#if LHS_COPY_BYTES > 0
  const bool exists = has_row & is_in_depth & !is_padding(row, run);
  const int elements = RUN_LENGTH % PIECE == 0 || position + PIECE <= RUN_LENGTH ? PIECE : RUN_LENGTH % PIECE;
  // Past the depth, anything will do: it meets the right zero point.
  if (LHS_PADDING != 0 && is_padding(row, run)) {
    store_piece(target, (uint4)(LHS_PADDING));
  } else {
    __global const char* source = (__global const char*)lhs_piece_address(o, row, run, position);
    const int bytes = exists ? elements * (16 / PIECE) : 0;
#if LHS_COPY_BYTES == 16
    start_copy(target, source, bytes);
#else
    UNROLL for (int part = 0; part < 16; part += LHS_COPY_BYTES) {
      START_SHORT_COPY(target + part, source + part, LHS_COPY_BYTES, min(max(bytes - part, 0), LHS_COPY_BYTES));
    }
#endif
  }
#else
  store_piece(target, has_row && is_in_depth ? encode(load_lhs(o, row, run, position, false)) : (uint4)(LHS_PADDING));
#endif
}

INLINE void fetch_lhs(Operands o, const Feed* feed, int chunk, uint lines) {
  const int piece = MOD(feed->item, 8);
  const uint target = lines + place_of_piece(line_of_row(DIV(MOD(feed->item, CREW_SIZE), 8)), piece);
  if (piece >= 2 * STEPS) return;
  UNROLL for (int turn = 0; turn < LHS_TURNS; ++turn) {
    fetch_lhs_piece(o, feed->rows[turn], feed->has_row[turn], feed->first_chunk + chunk, piece,
                    target + turn * CREW_SIZE * 16);
  }
}
