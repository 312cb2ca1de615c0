// How chunks of both operands reach the matrix loop. They pass through a ring of STAGES buffers in local memory, and
// the copies run AHEAD chunks in front of the products:
//
//     stage       0           1           2           3
//     chunk       c - 1       c           c + 1       c + 2
//                 finishing   starting    arriving    being asked for
//
// BLOCK_M, BLOCK_N, STAGES
// PARTS, CHUNKS                  the depth has CHUNKS chunks, and each of PARTS work-groups sums a share of them
// OVERLAPS                       whether a chunk's products may still run when those of the next one start
// LHS_COPY_BYTES                 if left pieces (see lhs_matrix.cl) lie in memory as the units take them, their
//                                alignment; else 0
// lhs_piece_address(o, row, run, position)   where such a piece lies, unless is_padding(row, run)
// HAS_CONSTANT_RHS               whether the right operand was packed before the run
// RHS_IS_PASSING                 whether it should leave the cache before anything else does
// LHS_PADDING                    a word of left zero points
// packed_rhs(o, batch, word)     an address in the packed right operand (see nvidia_pack.cl)

#define PART_CHUNKS (CHUNKS / PARTS)
#define AHEAD (PART_CHUNKS <= STAGES ? PART_CHUNKS : STAGES - 1 - OVERLAPS)
#define STEPS (PIECES < 8 ? CEIL_DIV(PIECES, 2) : 4)
#define LHS_CHUNK_BYTES (BLOCK_M * LINE_BYTES)
#define STAGE_BYTES (LHS_CHUNK_BYTES + RHS_CHUNK_BYTES)
#define LHS_SLOTS (BLOCK_M * 8)
#define RHS_SLOTS (RHS_CHUNK_BYTES / 16)

/// What one work-item fetches, and where to.
typedef struct {
  LhsRow rows[LHS_SLOTS / GROUP_SIZE];
  // Rows that do not exist are not fetched: many requests for one line would queue up in the cache.
  bool has_row[LHS_SLOTS / GROUP_SIZE];
  Index first_chunk;
  __global const int* rhs;  // the block's first chunk
  uint ring;
  int item;
} Feed;

INLINE void fetch_rhs(const Feed* feed, int chunk) {
  const uint target = feed->ring + MOD(chunk, STAGES) * STAGE_BYTES + LHS_CHUNK_BYTES + feed->item * 16;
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
  if (LHS_PADDING != 0 && !exists) {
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

INLINE void fetch_lhs(Operands o, const Feed* feed, int chunk) {
  const int piece = MOD(feed->item, 8);
  const uint target =
      feed->ring + MOD(chunk, STAGES) * STAGE_BYTES + place_of_piece(line_of_row(DIV(feed->item, 8)), piece);
  if (piece >= 2 * STEPS) return;
  UNROLL for (int turn = 0; turn < LHS_SLOTS / GROUP_SIZE; ++turn) {
    fetch_lhs_piece(o, feed->rows[turn], feed->has_row[turn], feed->first_chunk + chunk, piece,
                    target + turn * GROUP_SIZE * 16);
  }
}

/// Asks for the first AHEAD chunks. Weights set out before the left operand is even computed.
INLINE void open_feed(Operands o, const Feed* feed) {
  if (!HAS_CONSTANT_RHS) await_operands(o);
  NO_UNROLL for (int chunk = 0; chunk < AHEAD; ++chunk) fetch_rhs(feed, chunk);
  if (HAS_CONSTANT_RHS) await_operands(o);
  NO_UNROLL for (int chunk = 0; chunk < AHEAD; ++chunk) {
    fetch_lhs(o, feed, chunk);
    commit_copies();
  }
}

/// Asks for the chunk that is AHEAD of `chunk`, if there is one, as one batch of copies.
INLINE void fetch_ahead(Operands o, const Feed* feed, int chunk) {
  if (AHEAD < PART_CHUNKS && chunk + AHEAD < PART_CHUNKS) {
    fetch_rhs(feed, chunk + AHEAD);
    fetch_lhs(o, feed, chunk + AHEAD);
  }
  commit_copies();
}
