// The loop of attention in which each warp works alone, on `mma.sync`, and loads its fragments straight from global
// memory. Where there are few queries, SPLIT warps share out their keys. It follows nvidia_attention.cl.
//
// The lane 4g + q reads and holds neighbours:
//
//     queries and keys   piece q of each step of the depth
//     values             the keys of its scores, columns 4g .. 4g + 3 of each 32
//     results            queries g and g + 8, columns 8q .. 8q + 7 of each 32
//
// read_queries, read_keys, read_values   (o, batch, row, word): a piece, a piece and four columns; zeros past the ends

#define LAST_CHUNK ((KEYS - 1) / CHUNK * CHUNK)
#define DEPTH_STEPS CEIL_DIV(DEPTH, STEP)
#define QUERY_BLOCKS CEIL_DIV(QUERIES, 16)

#if IS_SPLIT
typedef int4 Values;

INLINE uint4 piece_of_weights(Scores weights) {
  return as_uint4(weights);
}

INLINE uint4 piece_of_column(const Values rows[PIECE], int column) {
  uint4 piece;
  UNROLL for (int row = 0; row < 4; ++row)((int*)&piece)[row] = ((const int*)&rows[row])[column];
  return piece;
}
#else
typedef int2 Values;

INLINE uint4 piece_of_weights(Scores weights) {
  return as_uint4(TO_PAIRS(weights));
}

INLINE uint4 piece_of_column(const Values rows[PIECE], int column) {
  uint4 piece;
  UNROLL for (int word = 0; word < 4; ++word) {
    const Values a = rows[2 * word], b = rows[2 * word + 1];
    __asm__("prmt.b32 %0, %1, %2, %3;"
            : "=r"(((uint*)&piece)[word])
            : "r"(column < 2 ? a.x : a.y), "r"(column < 2 ? b.x : b.y), "r"(column % 2 ? 0x7632 : 0x5410));
  }
  return piece;
}
#endif

/// This lane's pieces of a step of keys: one key for each pair of its scores.
typedef struct {
  uint4 pieces[PIECE / 2][DEPTH_STEPS];
} Keys;

INLINE void load_keys(Operands o, Index batch, Index first_key, Keys keys[STEPS]) {
  UNROLL for (int step = 0; step < STEPS; ++step) FOR_EACH_PAIR(pair, PIECE / 2, d, DEPTH_STEPS) {
    const Index key = first_key + step * STEP + LANE / 8 * PIECE + 2 * pair + LANE / 4 % 2;
    keys[step].pieces[pair][d] = as_uint4(read_keys(o, batch, key, d * 16 + LANE % 4 * 4));
  }
}

/// Takes in this warp's share of the keys. Returns whether every product was finite.
INLINE bool attend(Operands o, Index batch, Index first_query, Softmax* softmax, bool is_plain) {
  uint4 queries[2][DEPTH_STEPS];
  FOR_EACH_PAIR(row, 2, d, DEPTH_STEPS) {
    queries[row][d] = as_uint4(read_queries(o, batch, NEAREST_QUERY(first_query + 8 * row), d * 16 + LANE % 4 * 4));
  }
  float4 faults = (float4)(0);
  start_softmax(softmax);

  // Values arrive while the scores are computed, and the next keys while those are weighed.
  Keys keys[STEPS];
  load_keys(o, batch, min(MOD(WARP, SPLIT) * CHUNK, LAST_CHUNK), keys);
  NO_UNROLL for (Index first_key = MOD(WARP, SPLIT) * CHUNK; first_key < KEYS; first_key += SPLIT * CHUNK) {
    Values values[STEPS][COLUMN_STEPS][PIECE];
    FOR_EACH_PAIR(step, STEPS, d, COLUMN_STEPS) UNROLL for (int i = 0; i < PIECE; ++i) {
      values[step][d][i] =
          read_values(o, batch, first_key + step * STEP + LANE % 4 * PIECE + i, (d * 8 + LANE / 4) * (16 / PIECE));
    }
    Scores weights[STEPS][2];
    UNROLL for (int step = 0; step < STEPS; ++step) {
      float4 products[PIECE / 2];
      UNROLL for (int pair = 0; pair < PIECE / 2; ++pair) {
        products[pair] = (float4)(0);
        UNROLL for (int d = 0; d < DEPTH_STEPS; ++d) {
          products[pair] = multiply(queries[0][d], queries[1][d], keys[step].pieces[pair][d], products[pair], is_plain);
        }
        faults += products[pair] * 0.0f;
      }
      score_step(o, batch, first_query, first_key + step * STEP, products, weights[step]);
    }
    if (KEYS > SPLIT * CHUNK) load_keys(o, batch, min(first_key + SPLIT * CHUNK, LAST_CHUNK), keys);
    weigh(softmax, weights);
    UNROLL for (int step = 0; step < STEPS; ++step) FOR_EACH_COLUMN(d, j) {
      softmax->sums[d][j] = multiply(piece_of_weights(weights[step][0]), piece_of_weights(weights[step][1]),
                                     piece_of_column(values[step][d], j), softmax->sums[d][j], is_plain);
    }
  }
  FOR_EACH_COLUMN(d, j) faults += softmax->sums[d][j] * 0.0f;
  return faults.x + faults.y + faults.z + faults.w == 0;
}

#if IS_SPLIT
OUTLINE Softmax attend_plainly(Operands o, Index batch, Index first_query) {
  Softmax softmax;
  attend(o, batch, first_query, &softmax, true);
  return softmax;
}
#endif

/// Adds the shares of the other warps to that of the first, in a fixed order.
INLINE void gather_shares(Softmax* softmax, __local float4* scratch) {
#define SHARE(warp, index) scratch[((warp) * (2 + COLUMN_STEPS * 4) + (index)) * 32 + LANE]
  SHARE(WARP, 0) = softmax->peaks;
  SHARE(WARP, 1) = softmax->totals;
  FOR_EACH_COLUMN(d, j) SHARE(WARP, 2 + d * 4 + j) = softmax->sums[d][j];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (WARP > 0) return;
  UNROLL for (int warp = 1; warp < SPLIT; ++warp) softmax->peaks = fmax(softmax->peaks, SHARE(warp, 0));
  softmax->totals = (float4)(0);
  FOR_EACH_COLUMN(d, j) softmax->sums[d][j] = (float4)(0);
  UNROLL for (int warp = 0; warp < SPLIT; ++warp) {
    const float4 scale = EXP_4(SHARE(warp, 0).xxzz - bases_of(softmax->peaks.xxzz));
    softmax->totals += SHARE(warp, 1) * scale;
    FOR_EACH_COLUMN(d, j) softmax->sums[d][j] += SHARE(warp, 2 + d * 4 + j) * scale;
  }
}

INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index block = tile * (GROUP_SIZE / 32 / SPLIT) + DIV(WARP, SPLIT);
  if (block >= BATCHES * QUERY_BLOCKS) return;
  const Index batch = DIV(block, QUERY_BLOCKS);
  const Index first_query = MOD(block, QUERY_BLOCKS) * 16 + LANE / 4;
  Softmax softmax;
  const bool is_finite = attend(o, batch, first_query, &softmax, false);
#if IS_SPLIT
  if (is_true_in_any_lane(!is_finite)) softmax = attend_plainly(o, batch, first_query);
#endif
#if SPLIT > 1
  gather_shares(&softmax, (__local float4*)scratch);
  if (WARP > 0) return;
#endif

  UNROLL for (int row = 0; row < 2; ++row) {
    const float total = total_of(&softmax, row);
    UNROLL for (int d = 0; d < COLUMN_STEPS; ++d) {
      Line sums;
      UNROLL for (int i = 0; i < 8; ++i) ELEMENT(sums, i) = ELEMENT(softmax.sums[d][i % 4], 2 * row + i / 4);
      finish_if_inside(o, batch, first_query + 8 * row, d * 32 + LANE % 4 * 8, sums, total);
    }
  }
}
