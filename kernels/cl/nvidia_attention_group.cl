// The loop of attention in which a work-group shares its keys and values, for halves on `wgmma`. It follows
// nvidia_attention.cl.
//
// Its 64 queries lie in local memory, and behind them two chunks of keys and values, which take turns. Each row has a
// line as in nvidia_layout.cl, and one more in another plane for each further 64 elements. The queries would fit the
// registers, but NVIDIA's assembler (13.0) overwrites those that `wgmma` has read, even if a loop needs them again.
//
// query_address, key_address, value_address   (o, batch, row, column)
// MULTIPLY_KEYS, MULTIPLY_VALUES              as MMA in nvidia_multiply.cl; the second reads its lines transposed

#define CHUNKS CEIL_DIV(KEYS, CHUNK)
#define QUERY_BLOCKS CEIL_DIV(QUERIES, 64)
#define DEPTH_STEPS CEIL_DIV(DEPTH, 16)
#define DEPTH_PLANES CEIL_DIV(DEPTH, 64)
#define KEYS_OF(queries, chunk) ((queries) + DEPTH_PLANES * 64 * LINE_BYTES + MOD(chunk, 2) * RHS_CHUNK_BYTES)
#define VALUES_OF(queries, chunk) (KEYS_OF(queries, chunk) + DEPTH_PLANES * PLANE_BYTES)
#define PLACE_IN_PLANES(rows, line, piece) (DIV(piece, 8) * (rows)*LINE_BYTES + place_of_piece(line, MOD(piece, 8)))
#define PIN_ALL(sums, count) UNROLL for (int i = 0; i < count; ++i) PIN(((float*)(sums))[i])

/// Starts to copy block `block` of a matrix, as `rows` rows of `pieces` pieces. What lies outside it becomes zeros.
#define FETCH_BLOCK(target, address, height, width, block, rows, pieces, line_of)                                  \
  FOR_EACH_SLOT(turn, slot, (rows) * (pieces)) {                                                                   \
    const int row = DIV(slot, pieces), piece = MOD(slot, pieces);                                                  \
    const bool exists = ((height) % (rows) == 0 || (block) * (rows) + row < (height)) & (piece * PIECE < (width)); \
    start_copy((target) + PLACE_IN_PLANES(rows, line_of(row), piece),                                              \
               address(o, batch, (block) * (rows) + row, piece * PIECE), exists ? 16 : 0);                         \
  }

INLINE void fetch_chunk(Operands o, Index batch, int chunk, uint queries) {
  FETCH_BLOCK(KEYS_OF(queries, chunk), key_address, KEYS, DEPTH, chunk, CHUNK, 2 * DEPTH_STEPS, line_of_column)
  FETCH_BLOCK(VALUES_OF(queries, chunk), value_address, KEYS, VALUE_DEPTH, chunk, CHUNK, 4 * COLUMN_STEPS,
              line_of_column)
  commit_copies();
}

INLINE void multiply_keys(uint queries, uint keys, float4 products[STEPS][4]) {
  FOR_EACH_PAIR(step, STEPS, pair, 4) products[step][pair] = (float4)(0);
  PIN_ALL(products, 16 * STEPS);
  PUBLISH_REGISTERS();
  UNROLL for (int d = 0; d < DEPTH_STEPS; ++d) {
    MULTIPLY_KEYS((float*)products, descriptor(queries) + PLACE_IN_PLANES(64, 0, 2 * d) / 16,
                  descriptor(keys) + PLACE_IN_PLANES(CHUNK, 0, 2 * d) / 16, (int)(d > 0));
  }
  COMMIT_PRODUCTS();
  WAIT_FOR_PRODUCTS(0);
  PIN_ALL(products, 16 * STEPS);
}

INLINE void add_values(Softmax* softmax, Scores weights[STEPS][2], uint values) {
  uint4 fragments[2 * STEPS];
  UNROLL for (int step = 0; step < STEPS; ++step) {
    const uint4 upper = as_uint4(TO_PAIRS(weights[step][0])), lower = as_uint4(TO_PAIRS(weights[step][1]));
    fragments[2 * step] = (uint4)(upper.x, lower.x, upper.y, lower.y);
    fragments[2 * step + 1] = (uint4)(upper.z, lower.z, upper.w, lower.w);
  }
  PIN_ALL(softmax->sums, 16 * COLUMN_STEPS);
  PUBLISH_REGISTERS();
  UNROLL for (int i = 0; i < 2 * STEPS; ++i) {
    MULTIPLY_VALUES((float*)softmax->sums, fragments[i], descriptor(values) + place_of_piece(16 * i, 0) / 16, 1);
  }
  COMMIT_PRODUCTS();
  WAIT_FOR_PRODUCTS(0);
  PIN_ALL(softmax->sums, 16 * COLUMN_STEPS);
}

INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index batch = DIV(tile, QUERY_BLOCKS);
  const Index block = MOD(tile, QUERY_BLOCKS);
  const Index first_query = block * 64 + WARP * 16 + LANE / 4;
  const uint queries = FIRST_LINE(scratch);
  FETCH_BLOCK(queries, query_address, QUERIES, DEPTH, block, 64, 2 * DEPTH_STEPS, (int))
  fetch_chunk(o, batch, 0, queries);
  Softmax softmax;
  start_softmax(&softmax);

  NO_UNROLL for (int chunk = 0; chunk < CHUNKS; ++chunk) {
    WAIT_FOR_CHUNKS(0);
    if (chunk + 1 < CHUNKS) fetch_chunk(o, batch, chunk + 1, queries);
    float4 products[STEPS][4];
    multiply_keys(queries, KEYS_OF(queries, chunk), products);
    Scores weights[STEPS][2];
    UNROLL for (int step = 0; step < STEPS; ++step) {
      score_step(o, batch, first_query, chunk * CHUNK + step * STEP, products[step], weights[step]);
    }
    weigh(&softmax, weights);
    add_values(&softmax, weights, VALUES_OF(queries, chunk));
  }

  UNROLL for (int row = 0; row < 2; ++row) {
    const float total = total_of(&softmax, row);
    FOR_EACH_COLUMN(d, j) {
      const Line sums = row == 0 ? softmax.sums[d][j].lo : softmax.sums[d][j].hi;
      finish_if_inside(o, batch, first_query + 8 * row, d * 32 + j * 8 + LANE % 4 * 2, sums, total);
    }
  }
}
