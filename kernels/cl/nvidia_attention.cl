// Attention on the matrix units, by the method of attention.cl. A warp takes 16 queries, and loads its fragments
// straight from global memory. Where there are few queries, SPLIT warps share out their keys.
//
// A product's columns may stand for any keys. They are chosen so that the lane 4g + q of a warp reads and holds
// neighbours. With PIECE elements in 16 bytes, and a step of four pieces:
//
//     queries and keys   piece q of each step of the depth
//     scores             queries g and g + 8, piece q of each step of the keys
//     values             those keys, columns 4g .. 4g + 3 of each 32
//     results            queries g and g + 8, columns 8q .. 8q + 7 of each 32
//
// BATCHES, QUERIES, KEYS, DEPTH, VALUE_DEPTH, ZEROES_NAN, score   as in attention.cl, with PIECE keys in a vector
// STEPS                                                           the steps of keys in a chunk
// read_queries, read_keys, read_values   (o, batch, row, word): a piece, a piece and four columns; zeros past the ends

#define PIECE (IS_SPLIT ? 4 : 8)
#define STEP (4 * PIECE)
#define CHUNK (STEPS * STEP)
#define LAST_CHUNK ((KEYS - 1) / CHUNK * CHUNK)
#define DEPTH_STEPS CEIL_DIV(DEPTH, STEP)
#define COLUMN_STEPS CEIL_DIV(VALUE_DEPTH, 32)
#define QUERY_BLOCKS CEIL_DIV(QUERIES, 16)
#define WARP DIV(LOCAL_ID, 32)
#define ELEMENT(vector, index) ((float*)&(vector))[index]

#if IS_SPLIT
typedef float4 Scores;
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
typedef float8 Scores;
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

/// The running softmax of a lane's two queries. In each float4, x and y belong to the upper one.
typedef struct {
  float4 peaks;
  float4 totals;  // of this lane's keys alone, in two halves
  float4 sums[COLUMN_STEPS][4];
} Softmax;

#define FOR_EACH_COLUMN(d, j) FOR_EACH_PAIR(d, COLUMN_STEPS, j, 4)

/// What to subtract from scores, so that their exponentials are safe even where all are masked.
INLINE float4 bases_of(float4 peaks) {
  return peaks == -INFINITY ? (float4)(0) : peaks;
}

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

/// The scores for the step of keys from `first_key` on. Adds NaN to `faults` if a product is not finite.
INLINE void score_step(Operands o, const uint4 queries[2][DEPTH_STEPS], Index batch, const Index query[2],
                       Index first_key, const Keys* keys, Scores scores[2], float4* faults, bool is_plain) {
  UNROLL for (int pair = 0; pair < PIECE / 2; ++pair) {
    float4 sums = (float4)(0);
    UNROLL for (int d = 0; d < DEPTH_STEPS; ++d) {
      sums = multiply(queries[0][d], queries[1][d], keys->pieces[pair][d], sums, is_plain);
    }
    *faults += sums * 0.0f;
    FOR_EACH_PAIR(row, 2, i, 2) ELEMENT(scores[row], 2 * pair + i) = ELEMENT(sums, 2 * row + i);
  }
  const int key = first_key + LANE % 4 * PIECE;
  UNROLL for (int row = 0; row < 2; ++row) {
    const Index nearest = KEYS % CHUNK == 0 ? key : min(key, (KEYS - 1) / PIECE * PIECE);
    scores[row] = score(o, batch, query[row], nearest, scores[row]);
    UNROLL for (int i = 0; i < PIECE; ++i) if (KEYS % CHUNK != 0 && key + i >= KEYS) ELEMENT(scores[row], i) =
        -INFINITY;
  }
}

/// Turns the `scores` of a chunk into weights, and brings what `softmax` has so far to their scale.
INLINE void weigh(Softmax* softmax, Scores scores[STEPS][2]) {
  float4 peaks = softmax->peaks;
  UNROLL for (int row = 0; row < 2; ++row) {
    float peak = ELEMENT(peaks, 2 * row);
    FOR_EACH_PAIR(step, STEPS, i, PIECE) peak = fmax(peak, ELEMENT(scores[step][row], i));
    peak = fmax(peak, from_lane(peak, LANE ^ 1));
    ELEMENT(peaks, 2 * row) = fmax(peak, from_lane(peak, LANE ^ 2));
  }
  const float4 bases = bases_of(peaks.xxzz);
  const float4 rescale = EXP_4(softmax->peaks.xxzz - bases);
  softmax->peaks = peaks.xxzz;
  softmax->totals *= rescale;
  FOR_EACH_COLUMN(d, j) softmax->sums[d][j] *= rescale;
  FOR_EACH_PAIR(step, STEPS, row, 2) {
    scores[step][row] = EXP(scores[step][row] - (row == 0 ? bases.x : bases.z));
    UNROLL for (int i = 0; i < PIECE; ++i) ELEMENT(softmax->totals, 2 * row + i % 2) += ELEMENT(scores[step][row], i);
  }
}

/// Takes in this warp's share of the keys. Returns whether every product was finite.
INLINE bool attend(Operands o, Index batch, Index first_query, Softmax* softmax, bool is_plain) {
  const Index query[2] = {min(first_query, (Index)(QUERIES - 1)), min(first_query + 8, (Index)(QUERIES - 1))};
  uint4 queries[2][DEPTH_STEPS];
  FOR_EACH_PAIR(row, 2, d, DEPTH_STEPS)
  queries[row][d] = as_uint4(read_queries(o, batch, query[row], d * 16 + LANE % 4 * 4));
  float4 faults = (float4)(0);
  softmax->peaks = (float4)(-INFINITY);
  softmax->totals = (float4)(0);
  FOR_EACH_COLUMN(d, j) softmax->sums[d][j] = (float4)(0);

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
      score_step(o, queries, batch, query, first_key + step * STEP, keys + step, weights[step], &faults, is_plain);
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
    float total = ELEMENT(softmax.totals, 2 * row) + ELEMENT(softmax.totals, 2 * row + 1);
    total += from_lane(total, LANE ^ 1);
    total += from_lane(total, LANE ^ 2);
    UNROLL for (int d = 0; d < COLUMN_STEPS; ++d) {
      const Index column = d * 32 + LANE % 4 * 8;
      if (first_query + 8 * row >= QUERIES || (VALUE_DEPTH % 32 != 0 && column >= VALUE_DEPTH)) continue;
      float8 line;
      UNROLL for (int i = 0; i < 8; ++i) ELEMENT(line, i) = ELEMENT(softmax.sums[d][i % 4], 2 * row + i / 4);
      const float8 result = ZEROES_NAN && !(total > 0) ? (float8)(0) : line * (1 / total);
      const Index result_row = batch * QUERIES + first_query + 8 * row;
      store_result(o, result_row, column, epilogue(o, result_row, column, result));
    }
  }
}
