// Multiplies one chunk on the matrix units, in steps of two pieces.
//
// Four warps cover a band of 64 rows by BAND_N columns, 16 rows each, and take BANDS of them. Both instructions leave
// the sums in the same registers, so `multiply_step` is all that tells them apart.
//
// LHS_IN_REGISTERS           whether the left operand passes through registers, or `wgmma` reads it where it lies
// MMA(sums, lhs, rhs, keeps) the instruction, for 8 columns with `mma.sync` and for the band with `wgmma`
// SUM_BYTES(sum, word)       adds the four left bytes of `word`

#define BANDS (TILE_M / 2)
#define BAND_N (VECTORS * WIDTH * 4)
#define BAND_SUMS (BAND_N / 2)
#define WARP MOD(DIV(LOCAL_ID, 32), 4)

/// For each 8 lines of the right operand there are two sums of the upper row, then two of the lower one.
typedef struct {
  Word bands[BANDS][BAND_SUMS];
  int of_rows[TILE_M];  // a quarter of each row's sum, for a right zero point
} Sums;

#define FOR_EACH_BAND_SUM(band, i) FOR_EACH_PAIR(band, BANDS, i, BAND_SUMS)

INLINE void clear_sums(Sums* sums) {
  FOR_EACH_BAND_SUM(band, i) sums->bands[band][i] = 0;
  UNROLL for (int i = 0; i < TILE_M; ++i) sums->of_rows[i] = 0;
}

INLINE void pin_sums(Sums* sums) {
  FOR_EACH_BAND_SUM(band, i) PIN(sums->bands[band][i]);
}

/// One step of the left operand, for each band.
typedef struct {
#if LHS_IN_REGISTERS
  uint4 bands[BANDS];
#else
  ulong bands[BANDS];
#endif
} LhsStep;

INLINE LhsStep lhs_step(uint lines, int step) {
  LhsStep lhs;
  UNROLL for (int band = 0; band < BANDS; ++band) {
#if LHS_IN_REGISTERS
    lhs.bands[band] = load_fragment(lines + place_of_piece(band * 64 + WARP * 16 + LANE % 16, 2 * step + LANE / 16));
#else
    lhs.bands[band] = descriptor(lines) + place_of_piece(band * 64, 2 * step) / 16;
#endif
  }
  return lhs;
}

/// Adds the product with one step of the `rhs` lines to `sums`, or replaces them.
INLINE void multiply_step(Sums* sums, LhsStep lhs, uint rhs, int step, bool keeps) {
#if USES_WGMMA
  const ulong lines = descriptor(rhs) + place_of_piece(0, 2 * step) / 16;
  UNROLL for (int band = 0; band < BANDS; ++band) MMA(sums->bands[band], lhs.bands[band], lines, (int)keeps);
#else
  if (!keeps) clear_sums(sums);
  UNROLL for (int line = 0; line < BAND_N; line += 16) {
    const uint4 pair = load_fragment(rhs + place_of_piece(line + LANE / 16 * 8 + LANE % 8, 2 * step + LANE / 8 % 2));
    UNROLL for (int band = 0; band < BANDS; ++band) {
      MMA(sums->bands[band] + line / 2, lhs.bands[band], pair.lo, 1);
      MMA(sums->bands[band] + line / 2 + 4, lhs.bands[band], pair.hi, 1);
    }
  }
#endif
}

#if FORMAT == FORMAT_F32

/// Starts to replace `sums` by the chunk's product, as low x high + high x low + high x high. The units round each
/// addition towards zero, so the small terms go first, while the sums are small too.
INLINE void start_products(Sums* sums, uint lhs, uint rhs) {
  LhsStep high[STEPS];
  UNROLL for (int step = 0; step < STEPS; ++step) high[step] = lhs_step(lhs, step);
  UNROLL for (int step = 0; step < STEPS; ++step) {
    LhsStep low;
    UNROLL for (int band = 0; band < BANDS; ++band) {
      const Parts parts = split(high[step].bands[band]);
      high[step].bands[band] = parts.high;
      low.bands[band] = parts.low;
    }
    PUBLISH_REGISTERS();
    multiply_step(sums, low, rhs, step, step > 0);
    multiply_step(sums, high[step], rhs + PLANE_BYTES, step, true);
  }
  UNROLL for (int step = 0; step < STEPS; ++step) multiply_step(sums, high[step], rhs, step, true);
  COMMIT_PRODUCTS();
}

#else

/// Starts to add the chunk's product to `sums`.
INLINE void start_products(Sums* sums, uint lhs, uint rhs) {
  LhsStep steps[STEPS];
  UNROLL for (int step = 0; step < STEPS; ++step) steps[step] = lhs_step(lhs, step);
  FOR_EACH_PAIR(step, STEPS, band, BANDS) {
#if FORMAT == FORMAT_TF32
    steps[step].bands[band] = rounded_to_tf32(steps[step].bands[band]);
#elif RHS_ZERO != 0
    const uint4 words = steps[step].bands[band];
    SUM_BYTES(sums->of_rows[2 * band], words.x);
    SUM_BYTES(sums->of_rows[2 * band + 1], words.y);
    SUM_BYTES(sums->of_rows[2 * band], words.z);
    SUM_BYTES(sums->of_rows[2 * band + 1], words.w);
#endif
  }
  PUBLISH_REGISTERS();
  UNROLL for (int step = 0; step < STEPS; ++step) multiply_step(sums, steps[step], rhs, step, true);
  COMMIT_PRODUCTS();
}

#endif

/// The sums as rows of vectors: two rows for each band, with vectors 4 * WIDTH columns apart.
INLINE void to_tile(const Sums* sums, Tile* tile) {
  FOR_EACH_PAIR(i, TILE_M, j, VECTORS) {
    UNROLL for (int lane = 0; lane < WIDTH; ++lane) {
      ((Word*)&tile->sums[i][j])[lane] = sums->bands[i / 2][(j * WIDTH + lane) / 2 * 4 + i % 2 * 2 + lane % 2];
    }
  }
#if RHS_ZERO != 0
  UNROLL for (int i = 0; i < TILE_M; ++i) tile->sums[i][VECTORS] = (Sum)(sum_over_quad(sums->of_rows[i]));
#endif
}
