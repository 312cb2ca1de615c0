// softmax(score(queries x keys)) x values, a chunk of keys at a time, so that the scores are never stored. A running
// maximum keeps the exponentials in range, and what has been summed so far is rescaled whenever it grows.
//
// Everything is transposed: a vector holds one number for each of WIDTH queries. Keys and values then enter as
// scalars, with any strides and no packing, and the softmax needs no step across lanes.
//
// BATCHES, QUERIES, KEYS, DEPTH, VALUE_DEPTH
// Sum, VECTORS                  a work-item takes VECTORS Sums of queries
// TILE, CHUNK                   the keys or value columns multiplied at a time, and the keys in a chunk
// SPLIT                         the work-items that share those queries, each taking every SPLIT-th chunk
// Run, RUN                      keys and values are read RUN neighbours at a time
// Line, LINE                    and results are stored LINE at a time
// SQUARE, transpose             from square.cl, on a CPU: queries and results turn in squares of WIDTH Lines
// read_queries(o, batch, query, depth), read_keys(o, batch, key, depth), read_values(o, batch, key, column)
// score(o, batch, query, key, sum)   scales and masks
// ZEROES_NAN                    whether a row without a finite softmax gives zeros

#define BLOCK (VECTORS * WIDTH)
#define QUERY_BLOCKS CEIL_DIV(QUERIES, BLOCK)
#define BLOCKS_IN_GROUP (GROUP_SIZE / SPLIT)
#define COLUMNS (CEIL_DIV(VALUE_DEPTH, TILE) * TILE)
#define FOR_EACH_VECTOR(j) UNROLL for (int j = 0; j < VECTORS; ++j)
// A CPU's loops end with the last key. A GPU's are unrolled, and repeat it with no weight.
#if ON_CPU && KEYS % CHUNK != 0
#define CHUNK_KEYS min((int)(KEYS - first_key), CHUNK)
#else
#define CHUNK_KEYS CHUNK
#endif

typedef union {
  Run vector;
  float lanes[RUN];
} RunLanes;

/// Attention over the keys seen so far, with each exponential taken relative to `peak`.
typedef struct {
  Sum peak[VECTORS];
  Sum total[VECTORS];
  Sum sums[COLUMNS][VECTORS];
} Partial;

/// While every key is masked the peak is -infinity, and subtracting it would give NaN.
INLINE Sum relative_exp(Sum x, Sum peak) {
  return EXP(x - (peak == -INFINITY ? (Sum)(0) : peak));
}

/// Keys past the last one get a score of -infinity.
INLINE void score_tile(Operands o, const Sum queries[DEPTH][VECTORS], Index batch, const Index query[VECTORS],
                       Index first_key, Sum scores[TILE][VECTORS]) {
  Index key[TILE];
  Sum sums[TILE][VECTORS];
  UNROLL for (int i = 0; i < TILE; ++i) key[i] =
      KEYS % CHUNK == 0 ? first_key + i : min(first_key + i, (Index)(KEYS - 1));
  FOR_EACH_PAIR(i, TILE, j, VECTORS) sums[i][j] = (Sum)(0);
  INNER_UNROLL for (Index depth = 0; depth < DEPTH; depth += RUN) {
    UNROLL for (int i = 0; i < TILE; ++i) {
      const RunLanes run = {read_keys(o, batch, key[i], depth)};
      FOR_EACH_PAIR(lane, RUN, j, VECTORS) sums[i][j] += run.lanes[lane] * queries[depth + lane][j];
    }
  }
  FOR_EACH_PAIR(i, TILE, j, VECTORS) {
    const Sum scored = score(o, batch, query[j], key[i], sums[i][j]);
    scores[i][j] = KEYS % CHUNK == 0 || first_key + i < KEYS ? scored : (Sum)(-INFINITY);
  }
}

INLINE void add_chunk(Operands o, Partial* partial, Sum weights[CHUNK][VECTORS], Index batch, Index first_key) {
  Sum rescale[VECTORS];
  FOR_EACH_VECTOR(j) {
    Sum peak = partial->peak[j];
    INNER_UNROLL for (int i = 0; i < CHUNK_KEYS; ++i) peak = weights[i][j] > peak ? weights[i][j] : peak;
    Sum total = (Sum)(0);
    INNER_UNROLL for (int i = 0; i < CHUNK_KEYS; ++i) total += weights[i][j] = relative_exp(weights[i][j], peak);
    rescale[j] = relative_exp(partial->peak[j], peak);
    partial->peak[j] = peak;
    partial->total[j] = partial->total[j] * rescale[j] + total;
  }
  INNER_UNROLL for (int column = 0; column < COLUMNS; column += TILE) {
    Sum sums[TILE][VECTORS];
    FOR_EACH_PAIR(i, TILE, j, VECTORS) sums[i][j] = partial->sums[column + i][j] * rescale[j];
    INNER_UNROLL for (int k = 0; k < CHUNK_KEYS; ++k) {
      const Index key = KEYS % CHUNK == 0 || ON_CPU ? first_key + k : min(first_key + k, (Index)(KEYS - 1));
      UNROLL for (int i = 0; i < TILE; i += RUN) {
        const RunLanes run = {read_values(o, batch, key, column + i)};
        FOR_EACH_PAIR(lane, RUN, j, VECTORS) sums[i + lane][j] += run.lanes[lane] * weights[k][j];
      }
    }
    FOR_EACH_PAIR(i, TILE, j, VECTORS) partial->sums[column + i][j] = sums[i][j];
  }
}

#if SPLIT > 1
/// The sum, or the maximum, of `value` over the work-items that share these queries, in a fixed order.
INLINE float4 across_parts(float4 value, bool takes_maximum, __local uint4* scratch) {
  READ_ONCE __local float4* values = (__local float4*)scratch;
  barrier(CLK_LOCAL_MEM_FENCE);
  values[LOCAL_ID] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = values[LOCAL_ID % BLOCKS_IN_GROUP];
  UNROLL for (int part = 1; part < SPLIT; ++part) {
    const float4 other = values[part * BLOCKS_IN_GROUP + LOCAL_ID % BLOCKS_IN_GROUP];
    value = takes_maximum ? fmax(value, other) : value + other;
  }
  return value;
}

/// Work-items are split only where each has one query.
INLINE void merge_parts(Partial* partial, __local uint4* scratch) {
  const float rescale = relative_exp(partial->peak[0], across_parts(partial->peak[0], true, scratch).x);
  partial->total[0] = across_parts(partial->total[0] * rescale, false, scratch).x;
  UNROLL for (int column = 0; column < COLUMNS; column += 4) {
    float* sums = partial->sums[column];
    vstore4(across_parts(vload4(0, sums) * rescale, false, scratch), 0, sums);
  }
}
#endif

#if ON_CPU
INLINE void load_queries(Operands o, Index batch, Index query, int j, Sum queries[][VECTORS]) {
  NO_UNROLL for (int depth = 0; depth < DEPTH; depth += SQUARE) {
    Line lines[SQUARE];
    UNROLL for (int i = 0; i < SQUARE; ++i) lines[i] = read_queries(o, batch, query + min(i, QUERIES - 1), depth);
    transpose(lines);
    UNROLL for (int i = 0; i < SQUARE; ++i) queries[depth + i][j] = lines[i];
  }
}

/// Stores the lanes [first, end) of vector `j`, whose lane 0 belongs in `row`.
INLINE void store_rows(Operands o, const Partial* partial, int j, Index row, int first, int end) {
  NO_UNROLL for (int column = 0; column < VALUE_DEPTH; column += SQUARE) {
    Line lines[SQUARE];
    UNROLL for (int i = 0; i < SQUARE; ++i) lines[i] = partial->sums[min(column + i, COLUMNS - 1)][j];
    transpose(lines);
    NO_UNROLL for (int i = first; i < end; ++i)
        finish_line(o, row + i, column, lines[i], ((const float*)&partial->total[j])[i]);
  }
}
#else
INLINE void load_queries(Operands o, Index batch, Index query, int j, Sum queries[][VECTORS]) {
  UNROLL for (int depth = 0; depth < DEPTH; ++depth) queries[depth][j] = read_queries(o, batch, query, depth);
}

INLINE void store_rows(Operands o, const Partial* partial, int j, Index row, int first, int end) {
  if (first >= end) return;
  UNROLL for (int column = 0; column < VALUE_DEPTH; column += LINE) {
    union {
      Line vector;
      float lanes[LINE];
    } line;
    UNROLL for (int i = 0; i < LINE; ++i) line.lanes[i] = partial->sums[min(column + i, COLUMNS - 1)][j];
    finish_line(o, row, column, line.vector, partial->total[j]);
  }
}
#endif

/// The queries of a block that lie before `end_query`.
BODY void run_block(Operands o, Index batch, Index first_query, Index end_query, __local uint4* scratch) {
  const int part = LOCAL_ID / BLOCKS_IN_GROUP;
  // A vector that would reach past the last query moves back to end there, and stores only the queries that are new.
  Index query[VECTORS];
  FOR_EACH_VECTOR(j) query[j] = QUERIES < WIDTH ? 0 : min(first_query + j * WIDTH, (Index)(QUERIES - WIDTH));

  Sum queries[CEIL_DIV(DEPTH, WIDTH) * WIDTH][VECTORS];
  INNER_UNROLL for (int j = 0; j < VECTORS; ++j) load_queries(o, batch, query[j], j, queries);
  Partial partial;
  FOR_EACH_VECTOR(j) {
    partial.peak[j] = (Sum)(-INFINITY);
    partial.total[j] = (Sum)(0);
    INNER_UNROLL for (int column = 0; column < COLUMNS; ++column) partial.sums[column][j] = (Sum)(0);
  }

  for (Index first_key = part * CHUNK; first_key < KEYS; first_key += SPLIT * CHUNK) {
    Sum scores[CHUNK][VECTORS];
    INNER_UNROLL for (int i = 0; i < CHUNK_KEYS; i += TILE)
        score_tile(o, queries, batch, query, first_key + i, scores + i);
    add_chunk(o, &partial, scores, batch, first_key);
  }

#if SPLIT > 1
  merge_parts(&partial, scratch);
#endif
  if (part > 0) return;
  INNER_UNROLL for (int j = 0; j < VECTORS; ++j) {
    store_rows(o, &partial, j, batch * QUERIES + query[j], first_query + j * WIDTH - query[j],
               min(end_query - query[j], (Index)WIDTH));
  }
}

INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index block = (Index)tile * BLOCKS_IN_GROUP + LOCAL_ID % BLOCKS_IN_GROUP;
  // Blocks past the last one repeat its batch, and store nothing.
  run_block(o, min(DIV(block, QUERY_BLOCKS), (Index)(BATCHES - 1)), MOD(block, QUERY_BLOCKS) * BLOCK,
            block < BATCHES * QUERY_BLOCKS ? QUERIES : 0, scratch);
}

/// The rows of a band are queries.
INLINE void run_rows(Operands o, Index first, Index end) {
  NO_UNROLL for (Index row = first; row < end;) {
    const Index query = MOD(row, QUERIES);
    const Index count = min(min(end - row, QUERIES - query), (Index)BLOCK);
    run_block(o, DIV(row, QUERIES), query, query + count, 0);
    row += count;
  }
}
