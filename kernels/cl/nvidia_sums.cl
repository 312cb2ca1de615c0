// How a work-item's sums grow from chunk to chunk, and become results. It follows nvidia_multiply.cl.
//
// OVERLAPS   whether a chunk's products may still run when those of the next one start

#define TEAM (GROUP_SIZE == 128 ? 0 : warp_wide(DIV(LOCAL_ID, 128)))
// Where a work-item's tile starts in its team's bands.
#define TILE_ROW (WARP * 16 + LANE / 4 * 2)
#define TILE_COLUMN (LANE % 4 * WIDTH)

INLINE void open_sums(Sums* sums, Sums* totals) {
  clear_sums(sums);
  clear_sums(totals);
  pin_sums(sums);
}

/// Follows `start_products`. Behind it, only that chunk's stage may still be in use, and only if products overlap.
INLINE void close_chunk(Sums* sums, Sums* totals) {
#if OVERLAPS
  WAIT_FOR_PRODUCTS(1);
#else
  WAIT_FOR_PRODUCTS(0);
#endif
#if FORMAT == FORMAT_F32
  // Across chunks the ordinary units add, which round to nearest.
  pin_sums(sums);
  FOR_EACH_BAND_SUM(band, i) totals->bands[band][i] += sums->bands[band][i];
  // If a loop ends in another, NVIDIA's compiler (13.0) may lose its NO_UNROLL, and then takes many minutes.
  __asm__ volatile("");
#endif
}

INLINE void close_sums(Sums* sums, Sums* totals) {
#if FORMAT != FORMAT_F32
  WAIT_FOR_PRODUCTS(0);
  pin_sums(sums);
  *totals = *sums;
#endif
}

#if FORMAT == FORMAT_F32

INLINE float unpack_rhs(const Feed* feed, Index piece, int word, int column) {
  __global const float* high = (__global const float*)feed->rhs + DIV(piece, 8) * (RHS_CHUNK_BYTES / 4) +
                               place_of_piece(line_of_column(column), MOD(piece, 8)) / 4 + word;
  const float low = high[PLANE_BYTES / 4];
  return *high == *high ? (*high + low) * (1 / SPLIT_SCALE) : low;
}

/// One vector of the part's sums in plain f32.
INLINE Sum plain_sum(Operands o, const Feed* feed, LhsRow row, int column) {
  Sum sum = (Sum)(0);
  const Index end = min((feed->first_chunk + PART_CHUNKS) * 8, (Index)PIECES);
  NO_UNROLL for (Index piece = feed->first_chunk * 8; piece < end; ++piece) {
    Words lhs = load_lhs_words(o, row, piece, false);
    NO_UNROLL for (int word = 0; word < 4; ++word, lhs = lhs.yzwx) {
      UNROLL for (int lane = 0; lane < WIDTH; ++lane)((float*)&sum)[lane] +=
          lhs.x * unpack_rhs(feed, piece, word, column + lane);
    }
  }
  return sum;
}

/// Takes the scale out of `tile`. Infinities, NaN and numbers too large to scale have each left a sum that is not
/// finite, and then the work-item computes its tile again in plain f32. That is rare, so its code is kept short.
INLINE void unscale(Operands o, const Feed* feed, Tile* tile, Index batch, Index m, int column) {
  Sum zeros = (Sum)(0);
  FOR_EACH_SUM(i, j) {
    zeros += tile->sums[i][j] * 0.0f;
    tile->sums[i][j] *= 1 / (SPLIT_SCALE * SPLIT_SCALE);
  }
  if (all(zeros == 0)) return;

  Sum again[TILE_M * VECTORS];
  NO_UNROLL for (int index = 0; index < TILE_M * VECTORS; ++index) {
    const int i = index / VECTORS;
    const LhsRow row = lhs_row(batch, PRODUCT_ROW(o, m + i / 2 * 64 + i % 2));
    again[index] = plain_sum(o, feed, row, column + index % VECTORS * 4 * WIDTH);
  }
  FOR_EACH_SUM(i, j) tile->sums[i][j] = again[i * VECTORS + j];
}

#endif

/// Runs the epilogue on the tile at row `m` and `column` of block `block_n`, and stores it in `layer` of the result.
INLINE void finish_tile(Operands o, const Feed* feed, const Sums* totals, Index layer, Index m, Index block_n,
                        int column) {
  Tile tile;
  to_tile(totals, &tile);
#if FORMAT == FORMAT_F32
  unscale(o, feed, &tile, PARTS == 1 ? layer : 0, m, column);
#endif
  UNROLL for (int band = 0; band < BANDS; ++band) {
    finish_rows(o, &tile, 2 * band, layer, m + band * 64, 0, block_n * BLOCK_N + column, 4 * WIDTH);
  }
}
