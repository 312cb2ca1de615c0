// Attention on halves, through `mma.sync`. The method is that of attention.cl. A warp takes 16 queries, and loads its
// fragments straight from global memory, so warps share nothing.
//
// A product sums over its depth in any order, and its columns may stand for any keys. Both are chosen so that the
// lane 4g + q of a warp reads and holds neighbours:
//
//     queries and keys   depths 8q .. 8q + 7 of each 32
//     scores             queries g and g + 8, keys 4q .. 4q + 3 of each 16
//     values             those four keys, columns 4g .. 4g + 3 of each 32
//     results            queries g and g + 8, columns 8q .. 8q + 7 of each 32
//
// BATCHES, QUERIES, KEYS, DEPTH, VALUE_DEPTH, ZEROES_NAN, score   as in attention.cl, with 4 keys in a vector
// STEPS                                                           the sets of 16 keys in a chunk
// read_queries, read_keys, read_values   (o, batch, row, pair): pairs of halves, as an int4, an int4 and an int2

#define QUERY_BLOCKS CEIL_DIV(QUERIES, 16)
#define LANE (LOCAL_ID % 32)
#define KEY(index) (KEYS % (16 * STEPS) == 0 ? (index) : min((Index)(index), (Index)(KEYS - 1)))

/// `sums` (rows g, g, g + 8, g + 8) plus a product of 16 x 16 by 16 x 8.
INLINE float4 multiply(int4 a, int2 b, float4 sums) {
  float x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  __asm__ volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  return (float4)(x, y, z, w);
}

INLINE int to_halves(float2 pair) {
  int halves;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(halves) : "f"(pair.y), "f"(pair.x));
  return halves;
}

/// The low or the high half of `a`, and then that of `b`.
INLINE int zip_halves(int a, int b, bool high) {
  int halves;
  __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(halves) : "r"(a), "r"(b), "r"(high ? 0x7632 : 0x5410));
  return halves;
}

/// The sum or the maximum over the four lanes that share a query.
INLINE float across_quad(float4 values, bool takes_maximum) {
  float value = takes_maximum ? fmax(fmax(values.x, values.y), fmax(values.z, values.w))
                              : values.x + values.y + values.z + values.w;
  UNROLL for (int distance = 1; distance <= 2; distance *= 2) {
    float other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(value), "r"(distance));
    value = takes_maximum ? fmax(value, other) : value + other;
  }
  return value;
}

/// The scores of this lane's two queries, for the 16 keys from `first_key` on.
INLINE void score_step(Operands o, const int4 queries[2][DEPTH / 32], Index batch, const Index query[2],
                       Index first_key, float4 scores[2]) {
  float4 sums[2] = {(float4)(0), (float4)(0)};
  FOR_EACH_PAIR(part, 2, d, DEPTH / 32) {
    const int4 key =
        read_keys(o, batch, KEY(first_key + LANE / 8 * 4 + 2 * part + LANE / 4 % 2), d * 16 + LANE % 4 * 4);
    const int4 upper = queries[0][d], lower = queries[1][d];
    sums[part] = multiply((int4)(upper.x, lower.x, upper.y, lower.y), key.xy, sums[part]);
    sums[part] = multiply((int4)(upper.z, lower.z, upper.w, lower.w), key.zw, sums[part]);
  }
  const int key = first_key + LANE % 4 * 4;
  UNROLL for (int row = 0; row < 2; ++row) {
    const float4 sum = row == 0 ? (float4)(sums[0].xy, sums[1].xy) : (float4)(sums[0].zw, sums[1].zw);
    scores[row] = score(o, batch, query[row], KEY(key) / 4 * 4, sum);
    if (KEYS % (16 * STEPS) != 0) scores[row] = key + LANES_4 < KEYS ? scores[row] : (float4)(-INFINITY);
  }
}

INLINE void add_step(Operands o, const float4 weights[2], Index batch, Index first_key,
                     float4 sums[VALUE_DEPTH / 32][4]) {
  const int4 halves =
      (int4)(to_halves(weights[0].xy), to_halves(weights[1].xy), to_halves(weights[0].zw), to_halves(weights[1].zw));
  UNROLL for (int d = 0; d < VALUE_DEPTH / 32; ++d) {
    int2 values[4];
    UNROLL for (int i = 0; i < 4; ++i) values[i] =
        read_values(o, batch, KEY(first_key + LANE % 4 * 4 + i), d * 16 + LANE / 4 * 2);
    UNROLL for (int j = 0; j < 4; ++j) {
      const int4 pairs = j < 2 ? (int4)(values[0].x, values[1].x, values[2].x, values[3].x)
                               : (int4)(values[0].y, values[1].y, values[2].y, values[3].y);
      const int2 column = (int2)(zip_halves(pairs.x, pairs.y, j % 2), zip_halves(pairs.z, pairs.w, j % 2));
      sums[d][j] = multiply(halves, column, sums[d][j]);
    }
  }
}

INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index block = tile * (GROUP_SIZE / 32) + LOCAL_ID / 32;
  if (block >= BATCHES * QUERY_BLOCKS) return;
  const Index batch = DIV(block, QUERY_BLOCKS);
  const Index first_query = MOD(block, QUERY_BLOCKS) * 16 + LANE / 4;
  const Index query[2] = {min(first_query, (Index)(QUERIES - 1)), min(first_query + 8, (Index)(QUERIES - 1))};
  int4 queries[2][DEPTH / 32];
  FOR_EACH_PAIR(row, 2, d, DEPTH / 32) queries[row][d] = read_queries(o, batch, query[row], d * 16 + LANE % 4 * 4);

  float peak[2] = {-INFINITY, -INFINITY};
  float4 total[2] = {(float4)(0), (float4)(0)};
  float4 sums[VALUE_DEPTH / 32][4];
  FOR_EACH_PAIR(d, VALUE_DEPTH / 32, j, 4) sums[d][j] = (float4)(0);
  for (Index first_key = 0; first_key < KEYS; first_key += 16 * STEPS) {
    float4 weights[STEPS][2];
    UNROLL for (int step = 0; step < STEPS; ++step)
        score_step(o, queries, batch, query, first_key + 16 * step, weights[step]);
    float rescale[2];
    UNROLL for (int row = 0; row < 2; ++row) {
      float4 peaks = (float4)(peak[row]);
      UNROLL for (int step = 0; step < STEPS; ++step) peaks = fmax(peaks, weights[step][row]);
      const float new_peak = across_quad(peaks, true);
      const float base = new_peak == -INFINITY ? 0 : new_peak;
      rescale[row] = native_exp(peak[row] - base);
      peak[row] = new_peak;
      total[row] *= rescale[row];
      UNROLL for (int step = 0; step < STEPS; ++step) total[row] += weights[step][row] =
          native_exp(weights[step][row] - base);
    }
    FOR_EACH_PAIR(d, VALUE_DEPTH / 32, j, 4) sums[d][j] *= (float4)(rescale[0], rescale[0], rescale[1], rescale[1]);
    UNROLL for (int step = 0; step < STEPS; ++step) add_step(o, weights[step], batch, first_key + 16 * step, sums);
  }

  const float totals[2] = {across_quad(total[0], false), across_quad(total[1], false)};
  FOR_EACH_PAIR(row, 2, d, VALUE_DEPTH / 32) {
    if (first_query + 8 * row >= QUERIES) continue;
    const float4* s = sums[d];
    const float8 line = row == 0 ? (float8)(s[0].x, s[1].x, s[2].x, s[3].x, s[0].y, s[1].y, s[2].y, s[3].y)
                                 : (float8)(s[0].z, s[1].z, s[2].z, s[3].z, s[0].w, s[1].w, s[2].w, s[3].w);
    const float8 result = ZEROES_NAN && !(totals[row] > 0) ? (float8)(0) : line * (1 / totals[row]);
    const Index result_row = batch * QUERIES + query[row];
    const Index column = d * 32 + LANE % 4 * 8;
    store_result(o, result_row, column, epilogue(o, result_row, column, result));
  }
}
