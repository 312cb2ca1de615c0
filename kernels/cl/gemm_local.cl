// The GEMM loop for desktop GPUs. A work-group computes a block of the result, and shares each chunk of both operands
// through local memory. There are two buffers: the next chunk is on its way while this one is multiplied.
//
// A work-item's tile is spread over the block in squares of 4 x 4, so that neighbouring work-items read neighbouring
// 16 bytes of local memory:
//
//               <- ITEMS_N * 4 ->
//            ^  # . . . . . . . # . . . . . . .
//    ITEMS_M * 4  . . . . . . . . . . . . . . .     # one work-item's squares
//            v  # . . . . . . . # . . . . . . .
//
// BLOCK_M, BLOCK_N, CHUNK_PIECES. WIDTH and the words in a piece are 4, so a Sum is also a vector of words.
// PRODUCT_ROW(o, m)   the left row for row `m`; past the last one it is any that exists
// STORES_IN_SCRATCH   whether `store_result` overwrites the chunks

#define ITEMS_M (BLOCK_M / TILE_M)
#define ITEMS_N (BLOCK_N / (VECTORS * 4))
#define BLOCKS_M CEIL_DIV(M, BLOCK_M)
#define BLOCKS_N CEIL_DIV(N, BLOCK_N)
#define CHUNKS CEIL_DIV(PIECES, CHUNK_PIECES)
#define CHUNK_WORDS (CHUNK_PIECES * 4)
// The vectors of each side in a chunk, and those that one work-item loads.
#define LHS_SLOTS (BLOCK_M * CHUNK_PIECES)
#define RHS_SLOTS (BLOCK_N / 4 * CHUNK_WORDS)
#define LHS_LOADS CEIL_DIV(LHS_SLOTS, GROUP_SIZE)
#define RHS_LOADS CEIL_DIV(RHS_SLOTS, GROUP_SIZE)
// Work-items that run in lockstep cover a compact part of the block, which takes the fewest distinct reads.
#define LOCKSTEP_N (ITEMS_N % 8 == 0 ? 8 : ITEMS_N)

typedef struct {
  Sum lhs[CHUNK_WORDS][BLOCK_M / 4 + 1];  // transposed; the extra vector spreads the transposing writes over the banks
  Sum rhs[CHUNK_WORDS][BLOCK_N / 4];
} Chunk;

/// One work-item's share of a chunk, on its way from global to local memory.
typedef struct {
  Words lhs[LHS_LOADS];
  Sum rhs[RHS_LOADS];
} Share;

INLINE void fetch_share(Operands o, Share* share, const LhsRow rows[LHS_LOADS], Index batch, Index block_n, int chunk) {
  FOR_EACH_SLOT(load, slot, LHS_SLOTS) {
    const Index piece = chunk * CHUNK_PIECES + MOD(slot, CHUNK_PIECES);
    share->lhs[load] =
        PIECES % CHUNK_PIECES == 0 || piece < PIECES ? load_lhs_words(o, rows[load], piece, false) : (Words)(0);
  }
  FOR_EACH_SLOT(load, slot, RHS_SLOTS) {
    const Index word = chunk * CHUNK_WORDS + DIV(slot, BLOCK_N / 4);
    share->rhs[load] = read_rhs(o, batch, word, block_n + MOD(slot, BLOCK_N / 4) * 4);
  }
}

INLINE void publish_share(const Share* share, __local Chunk* chunk) {
  FOR_EACH_SLOT(load, slot, LHS_SLOTS) {
    const int word = MOD(slot, CHUNK_PIECES) * 4;
    const int row = DIV(slot, CHUNK_PIECES);
    ((__local Word*)chunk->lhs[word])[row] = share->lhs[load].s0;
    ((__local Word*)chunk->lhs[word + 1])[row] = share->lhs[load].s1;
    ((__local Word*)chunk->lhs[word + 2])[row] = share->lhs[load].s2;
    ((__local Word*)chunk->lhs[word + 3])[row] = share->lhs[load].s3;
  }
  FOR_EACH_SLOT(load, slot, RHS_SLOTS) chunk->rhs[DIV(slot, BLOCK_N / 4)][MOD(slot, BLOCK_N / 4)] = share->rhs[load];
}

INLINE void multiply_chunk(Tile* tile, READ_ONCE __local const Chunk* chunk, int item_m, int item_n) {
  UNROLL for (int word = 0; word < CHUNK_WORDS; ++word) {
    Sum rhs[VECTORS];
    UNROLL for (int j = 0; j < VECTORS; ++j) rhs[j] = chunk->rhs[word][item_n + j * ITEMS_N];
    UNROLL for (int i = 0; i < TILE_M; i += 4) {
      const Sum lhs = chunk->lhs[word][item_m + i / 4 * ITEMS_M];
      multiply_row(tile, i, lhs.s0, rhs);
      multiply_row(tile, i + 1, lhs.s1, rhs);
      multiply_row(tile, i + 2, lhs.s2, rhs);
      multiply_row(tile, i + 3, lhs.s3, rhs);
    }
  }
}

INLINE void run_tile(Operands o, int block, __local uint4* scratch) {
  __local Chunk* chunks = (__local Chunk*)scratch;
  const Index block_n = MOD(block, BLOCKS_N) * BLOCK_N;
  const Index block_m = MOD(DIV(block, BLOCKS_N), BLOCKS_M) * BLOCK_M;
  const Index batch = BATCHES == 1 ? 0 : DIV(block, BLOCKS_N * BLOCKS_M);
  const int item_m = MOD(DIV(LOCAL_ID, LOCKSTEP_N), ITEMS_M);
  const int item_n = DIV(LOCAL_ID, LOCKSTEP_N * ITEMS_M) * LOCKSTEP_N + MOD(LOCAL_ID, LOCKSTEP_N);

  LhsRow rows[LHS_LOADS];
  FOR_EACH_SLOT(load, slot, LHS_SLOTS)
  rows[load] = lhs_row(batch, PRODUCT_ROW(o, block_m + DIV(slot, CHUNK_PIECES)));

  Tile tile;
  clear_tile(&tile);
  Share share;
  fetch_share(o, &share, rows, batch, block_n, 0);
  for (int chunk = 0; chunk < CHUNKS; ++chunk) {
    publish_share(&share, chunks + chunk % 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (chunk + 1 < CHUNKS) fetch_share(o, &share, rows, batch, block_n, chunk + 1);
    multiply_chunk(&tile, chunks + chunk % 2, item_m, item_n);
  }

  if (STORES_IN_SCRATCH) barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < TILE_M; i += 4) {
    finish_rows(o, &tile, i, batch, block_m + item_m * 4 + i * ITEMS_M, 0, block_n + item_n * 4, ITEMS_N * 4);
  }
}
