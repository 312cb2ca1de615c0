// The innermost loop of gemm_register.cl and gemm_winograd.cl: a tile's rows times a panel of the right operand.
//
// LHS_SPACE, ROW_PITCH   where the rows lie, and how many words apart
// PANEL_WORDS            the depth of a panel, if the right operand is packed so that one follows another; else 0
// PREFETCH_BYTES         the bytes of a panel at rhs_address(o, batch, word, column) for each word of depth, or 0
// PREFETCH_LINES         the most cache lines to prefetch for each word
// IMAGE_PARAMETER        with IMAGE_ARGUMENT, passes on the right operand's image, if any: no struct can hold one

#define TILE_N (VECTORS * WIDTH)

/// Weights come from main memory, and the first tile to use a panel would wait for all of it. So each of the tiles
/// that use one prefetches its share of a later one.
typedef struct {
  __global const char* start;
  int step;
} Share;

/// For tile number `down` of `downs`, a share of `depth` words of the panel at `column`, from `word` on.
INLINE Share share_of(Operands o, Index batch, Index word, Index depth, Index column, int down, int downs) {
  Share share = {0, min(CEIL_DIV(PREFETCH_BYTES, downs), 64 * PREFETCH_LINES)};
#if PREFETCH_BYTES > 0
  share.start = (__global const char*)rhs_address(o, batch, word, column) + down * depth * share.step;
#endif
  return share;
}

// Adds `depth` words from `first_word` on. It is a macro because a function takes `lhs` in one address space only.
#define MULTIPLY_ROWS(lhs, pitch, first_word, depth, ahead)                                                         \
  DEPTH_UNROLL for (Index word = 0; word < (depth); ++word) {                                                       \
    UNROLL for (int line = 0; line < PREFETCH_LINES; ++line) PREFETCH(ahead.start + word * ahead.step + 64 * line); \
    Sum rhs[VECTORS];                                                                                               \
    UNROLL for (int j = 0; j < VECTORS; ++j) rhs[j] =                                                               \
        read_panel(o, batch, (first_word) + word, column, j IMAGE_ARGUMENT);                                        \
    UNROLL for (int i = 0; i < TILE_M; ++i) multiply_row(tile, i, (lhs)[i * (Index)(pitch) + word], rhs);           \
    if (ROW_OF_ONES) multiply_row(tile, SUM_ROWS - 1, 0x01010101, rhs);                                             \
  }

INLINE Sum read_panel(Operands o, Index batch, Index word, Index column, int j IMAGE_PARAMETER) {
  // To go on down the first panel gives the same address, without a division for each vector.
  if (PANEL_WORDS > 0) return read_rhs(o, batch, DIV(column, TILE_N) * PANEL_WORDS + word, j * WIDTH);
  return read_rhs(o, batch, word, column + j * WIDTH);
}

INLINE void multiply_tile(Operands o, Tile* tile, LHS_SPACE const Word* lhs, Index batch, Index first_word, Index depth,
                          Index column, Share ahead IMAGE_PARAMETER) {
  MULTIPLY_ROWS(lhs, ROW_PITCH, first_word, depth, ahead)
}
