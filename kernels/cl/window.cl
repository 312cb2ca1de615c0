// Slides a window over each channel on its own: depthwise convolution and pooling. One visit computes strips of STRIP
// neighbouring outputs on LINES lines, for a vector of channels, so that windows which overlap share their loads.
//
//     input line   . a b c d e .        STRIP = 4, SIZE_X = 3, padding 1
//     outputs        0 1 2 3            cell c feeds outputs 1, 2 and 3
//
// IN_*, OUT_*, SIZE_*, STRIDE_*, DILATION_*, PAD_*   the window along Z, Y and X
// Sum, IDENTITY                                      a vector of sums, and what padding contributes to it
// SKIPS_PADDING                                      whether to branch around padding; else all loads can start at once
// read_picture(o, pixel, channel)                    a vector of the input
// read_weights(o, tap, channel)                      a vector of weights
// ACCUMULATE(sum, cell, weight)
// STACKS_LINES                                       defined if window_words.cl follows, to compute the sums instead
// PIXEL(o, plane, y, x), IS_WANTED(o, y, x)          an output's row of the result, and whether it has one

#ifndef PIXEL
#define PIXEL(o, plane, y, x) (((plane)*OUT_Y + (y)) * OUT_X + (x))
#define IS_WANTED(o, y, x) true
#endif

#define STEP_X STRIP
#define STEP_Y LINES
#define VISITS(AXIS) CEIL_DIV(OUT_##AXIS, STEP_##AXIS)
#define LAST_START(AXIS) ((VISITS(AXIS) - 1) * STEP_##AXIS * STRIDE_##AXIS - PAD_##AXIS)

// Where `place` or `i` is a constant, these keep their test only for the few that can fail it in some visit.
// One comparison serves both ends, which also keeps Intel's CPU runtime from vectorising it wrongly.
#define IS_PADDING(AXIS, start, place) \
  (((place) < PAD_##AXIS || LAST_START(AXIS) + (place) >= IN_##AXIS) && (uint)((start) + (place)) >= IN_##AXIS)
#define IS_OUTPUT(AXIS, first, i) ((i) <= (OUT_##AXIS - 1) % STEP_##AXIS || (first) + (i) < OUT_##AXIS)

#ifdef STACKS_LINES
INLINE void sum_windows(Operands o, Index plane, Index y, Index x, Index channel, Sum sums[LINES][STRIP]);
#else
/// The cell `place` cells into the strip's part of a line.
INLINE Sum read_cell(Operands o, Index line, bool is_line, Index start, int place, Index channel) {
  const bool is_padding = IS_PADDING(X, start, place);
#if SKIPS_PADDING
  return is_padding ? (Sum)(IDENTITY) : read_picture(o, line + start + place, channel);
#else
  const Sum cell = read_picture(o, line + (is_padding ? 0 : start + place), channel);
  return is_padding || !is_line ? (Sum)(IDENTITY) : cell;
#endif
}

INLINE void sum_windows(Operands o, Index plane, Index y, Index x, Index channel, Sum sums[LINES][STRIP]) {
  const Index z = MOD(plane, OUT_Z);
  FOR_EACH_PAIR(j, LINES, i, STRIP) sums[j][i] = (Sum)(IDENTITY);
  LINE_UNROLL for (int window_line = 0; window_line < SIZE_Z * SIZE_Y; ++window_line) {
    const Index input_z = z * STRIDE_Z - PAD_Z + (SIZE_Z == 1 ? 0 : DIV(window_line, SIZE_Y) * DILATION_Z);
    UNROLL for (int j = 0; j < LINES; ++j) {
      const Index start_y = y * STRIDE_Y - PAD_Y;
      const Index place_y = j * STRIDE_Y + (SIZE_Z == 1 ? window_line : MOD(window_line, SIZE_Y)) * DILATION_Y;
      const bool is_line = (uint)input_z < IN_Z && !IS_PADDING(Y, start_y, place_y);
      if (SKIPS_PADDING && !is_line) continue;
      const Index line = is_line ? ((DIV(plane, OUT_Z) * IN_Z + input_z) * IN_Y + start_y + place_y) * IN_X : 0;
      TAP_UNROLL for (int tap = 0; tap < SIZE_X; ++tap) {
        const Sum weight = read_weights(o, window_line * SIZE_X + tap, channel);
        UNROLL for (int i = 0; i < STRIP; ++i) {
          const Sum cell = read_cell(o, line, is_line, x * STRIDE_X - PAD_X, i * STRIDE_X + tap * DILATION_X, channel);
          sums[j][i] = ACCUMULATE(sums[j][i], cell, weight);
        }
      }
    }
  }
}
#endif

INLINE void visit(Operands o, Index strip, Index channel) {
  // A CPU takes strips in the order of memory. On a GPU, neighbours lie one below the other, and so share most.
  const Index x = MOD(ON_CPU ? strip : DIV(strip, VISITS(Y)), VISITS(X)) * STRIP;
  const Index y = MOD(ON_CPU ? DIV(strip, VISITS(X)) : strip, VISITS(Y)) * LINES;
  const Index plane = DIV(strip, VISITS(X) * VISITS(Y));
  Sum sums[LINES][STRIP];
  sum_windows(o, plane, y, x, channel, sums);

#define FOR_EACH_OUTPUT(j, i) \
  FOR_EACH_PAIR(j, LINES, i, STRIP) if (IS_OUTPUT(Y, y, j) && IS_OUTPUT(X, x, i) && IS_WANTED(o, y + j, x + i))
  const Index pixel = PIXEL(o, plane, y, x);
  const Index pitch = PIXEL(o, 0, 1, 0) - PIXEL(o, 0, 0, 0);
  Result results[LINES][STRIP];
  FOR_EACH_OUTPUT(j, i) results[j][i] = epilogue(o, pixel + j * pitch + i, channel, sums[j][i]);
  FOR_EACH_OUTPUT(j, i) store_result(o, pixel + j * pitch + i, channel, results[j][i]);
}
