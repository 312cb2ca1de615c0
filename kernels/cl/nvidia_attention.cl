// What both loops for attention on the matrix units share: the running softmax of attention.cl, as a warp holds it.
//
// A warp takes 16 queries. A product's columns may stand for any keys, and are chosen so that the lane 4g + q gets
// neighbours: the scores of the queries g and g + 8 with piece q of each step of four pieces of keys.
//
// BATCHES, QUERIES, KEYS, DEPTH, VALUE_DEPTH, ZEROES_NAN, score   as in attention.cl
// PIECE, Scores                                                   the elements in 16 bytes, and that many floats
// STEPS                                                           the steps of keys in a chunk
// Line                                                            the floats that the epilogue takes

#define STEP (4 * PIECE)
#define CHUNK (STEPS * STEP)
#define COLUMN_STEPS CEIL_DIV(VALUE_DEPTH, 32)
#define WARP DIV(LOCAL_ID, 32)
#define NEAREST_QUERY(query) min((Index)(query), (Index)(QUERIES - 1))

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

INLINE void start_softmax(Softmax* softmax) {
  softmax->peaks = (float4)(-INFINITY);
  softmax->totals = (float4)(0);
  FOR_EACH_COLUMN(d, j) softmax->sums[d][j] = (float4)(0);
}

/// The `scores` of this lane's two queries, from their `products` with the step of keys from `first_key` on.
INLINE void score_step(Operands o, Index batch, Index first_query, Index first_key, const float4 products[PIECE / 2],
                       Scores scores[2]) {
  const int key = first_key + LANE % 4 * PIECE;
  const Index nearest = KEYS % CHUNK == 0 ? key : min(key, (KEYS - 1) / PIECE * PIECE);
  UNROLL for (int row = 0; row < 2; ++row) {
    UNROLL for (int i = 0; i < PIECE; ++i) ELEMENT(scores[row], i) = ELEMENT(products[i / 2], 2 * row + i % 2);
    scores[row] = score(o, batch, NEAREST_QUERY(first_query + 8 * row), nearest, scores[row]);
  }
  if (KEYS % CHUNK == 0 || first_key + STEP <= KEYS) return;
  FOR_EACH_PAIR(row, 2, i, PIECE) if (key + i >= KEYS) ELEMENT(scores[row], i) = -INFINITY;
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

/// The sum of all the weights of this lane's upper or lower query.
INLINE float total_of(const Softmax* softmax, int row) {
  float total = ELEMENT(softmax->totals, 2 * row) + ELEMENT(softmax->totals, 2 * row + 1);
  total += from_lane(total, LANE ^ 1);
  return total + from_lane(total, LANE ^ 2);
}

/// `finish_line`, where there is such a query and column.
INLINE void finish_if_inside(Operands o, Index batch, Index query, Index column, Line sums, float total) {
  if (query >= QUERIES || (VALUE_DEPTH % 32 != 0 && column >= VALUE_DEPTH)) return;
  finish_line(o, batch * QUERIES + query, column, sums, total);
}
