// What the GEMM loops share: one work-item's tile of sums, TILE_M rows by VECTORS vectors, held in registers.
//
// The loops count depth in words. A word is one float, or four 8-bit integers that multiply as a dot product.
//
// BATCHES, M, N                    the result is [BATCHES, M, N], or [M, BATCHES, N] if BATCH_IS_GROUP
// RUNS, RUN_LENGTH, RUN_PITCH      see lhs_matrix.cl; on the right, runs start RUN_PITCH elements apart
// PIECE, PIECE_WORDS, PACK         the elements and the words in a piece; the elements in a word
// PIECE_IS_WORDS                   defined if the left loader gives 8-bit elements as they lie, four to a lane
// Word, Words, Sum                 one word; a piece as words; a vector of WIDTH words or sums
// read_rhs(o, batch, word, column) a Sum of words from the right operand, padded with its zero point
// WideSum                          a Sum as the epilogue takes it, which differs where sums are halves
// MULTIPLY_ADD(sum, word, words)
// ROWS_OVERHANG, ROWS_OVERLAP      whether the last tile reaches past the last row, or is moved up to end there
// HAS_EDGE_COLUMNS                 whether some vectors lie wholly past the last column
// CLAMPS_EDGES                     whether those run the epilogue too, on the nearest vector, so that no read waits
//                                  behind a branch

#define PIECES_PER_RUN CEIL_DIV(RUN_LENGTH, PIECE)
#define PIECES (RUNS * PIECES_PER_RUN)

// Dot-product instructions take unsigned left and signed right bytes, so each side is moved into that range along
// with its zero point: a' - LHS_ZERO = a - lhs zero point. Then, over a depth of K,
//
//     sum (a' - LHS_ZERO)(b' - RHS_ZERO) = sum a'b' - RHS_ZERO sum a' - LHS_ZERO sum (b' - RHS_ZERO)
//
// A column of ones beside the tile collects the second term, and the third is computed ahead for each column or,
// where ROW_OF_ONES is defined, collected by such a row below the tile.
#ifndef ROW_OF_ONES
#define ROW_OF_ONES 0
#endif
#define SUM_ROWS (TILE_M + ROW_OF_ONES)
#define SUM_VECTORS (VECTORS + (RHS_ZERO != 0))

typedef struct {
  Sum sums[SUM_ROWS][SUM_VECTORS];
} Tile;

#define FOR_EACH_SUM(i, j) FOR_EACH_PAIR(i, SUM_ROWS, j, SUM_VECTORS)

INLINE void clear_tile(Tile* tile) {
  FOR_EACH_SUM(i, j) tile->sums[i][j] = (Sum)(0);
}

/// The depth, in words, at which piece number `piece` of a row starts.
INLINE Index depth_of(Index piece) {
  return DIV(piece, PIECES_PER_RUN) * (RUN_PITCH / PACK) + MOD(piece, PIECES_PER_RUN) * PIECE_WORDS;
}

INLINE Words to_words(Piece elements) {
#if PACK == 1
  return CONVERT_VECTOR(Words, elements);
#elif defined(PIECE_IS_WORDS)
  return elements ^ (int)LHS_SIGN_BITS;
#else
  // Between vectors of different lengths, OpenCL leaves the result of `as_type` to the driver.
  const union {
    JOIN(uchar, PIECE) bytes;
    Words words;
  } piece = {CONVERT_VECTOR(JOIN(uchar, PIECE), elements)};
  return piece.words ^ (int)LHS_SIGN_BITS;
#endif
}

/// `inside` is a constant. If it is true, the caller has asked `is_inside`.
INLINE Words load_lhs_words(Operands o, LhsRow row, Index piece, bool inside) {
  return to_words(load_lhs(o, row, DIV(piece, PIECES_PER_RUN), MOD(piece, PIECES_PER_RUN) * PIECE, inside));
}

INLINE void store_words(Word* target, Words words) {
#ifdef __clang__
  typedef Words __attribute__((aligned(sizeof(Word)))) Unaligned;  // See memory.cl.
  *(Unaligned*)target = words;
#else
  JOIN(vstore, PIECE_WORDS)(words, 0, target);
#endif
}

/// Adds one word of depth to row `i`.
INLINE void multiply_row(Tile* tile, int i, Word lhs, const Sum rhs[VECTORS]) {
  UNROLL for (int j = 0; j < VECTORS; ++j) tile->sums[i][j] = MULTIPLY_ADD(tile->sums[i][j], lhs, rhs[j]);
#if RHS_ZERO != 0
  tile->sums[i][VECTORS] = MULTIPLY_ADD(tile->sums[i][VECTORS], lhs, (Sum)(0x01010101));
#endif
}

/// Vector `j` of row `i`, which belongs at `column`, with what the zero points add.
INLINE WideSum exact_sum(Operands o, const Tile* tile, Index i, Index j, Index batch, Index column) {
  Sum sum = tile->sums[i][j];
#if RHS_ZERO != 0
  sum -= RHS_ZERO * tile->sums[i][VECTORS];
#endif
#if ROW_OF_ONES
  sum -= LHS_ZERO * (tile->sums[TILE_M][j] - COLUMN_SUM_OF_ZEROS);
#elif LHS_ZERO != 0
  sum -= LHS_ZERO * (read_column_sums(o, batch, column) - COLUMN_SUM_OF_ZEROS);
#endif
  return CONVERT_VECTOR(WideSum, sum);
}

/// Runs the epilogue on FINISH_ROWS rows of the tile from `first` on, and stores them from row `m` on. Vector `j`
/// belongs `column_step * j` columns behind `column`. Rows outside [valid_m, M) are dropped.
INLINE void finish_rows(Operands o, const Tile* tile, int first, Index batch, Index m, Index valid_m, Index column,
                        int column_step) {
#define EXISTS(i, j) ((!ROWS_OVERHANG || m + (i) < M) && (!HAS_EDGE_COLUMNS || column + column_step * (j) < N))
#define IS_NEW(i) (!ROWS_OVERLAP || m + (i) >= valid_m)
#define RESULT_ROW(row) (BATCH_IS_GROUP ? BATCHES * (row) + batch : batch * M + (row))
#define NEAREST_ROW(row) (CLAMPS_EDGES && ROWS_OVERHANG ? min((Index)(row), (Index)(M - 1)) : (row))
#define NEAREST_COLUMN(column) \
  (CLAMPS_EDGES && HAS_EDGE_COLUMNS ? min((Index)(column), (Index)((N - 1) / WIDTH * WIDTH)) : (column))

  // The compiler must assume that a store changes what the epilogue reads, so all reads come first.
  Result results[FINISH_ROWS][VECTORS];
  FOR_EACH_PAIR(i, FINISH_ROWS, j, VECTORS) {
    if (!CLAMPS_EDGES && !EXISTS(i, j)) continue;
    const Index its_column = NEAREST_COLUMN(column + j * column_step);
    // An old row may have been overwritten in place by now, so a new one is read in its stead.
    results[i][j] = epilogue(o, RESULT_ROW(IS_NEW(i) ? NEAREST_ROW(m + i) : valid_m), its_column,
                             exact_sum(o, tile, first + i, j, batch, its_column));
  }
  FOR_EACH_PAIR(i, FINISH_ROWS, j, VECTORS) {
    if (EXISTS(i, j) && IS_NEW(i)) store_result(o, RESULT_ROW(m + i), column + j * column_step, results[i][j]);
  }
}
