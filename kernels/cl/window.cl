// Slides a window over each channel on its own: depthwise convolution and pooling. One visit computes a strip of
// STRIP neighbouring outputs for a vector of channels, so that each input is loaded once for each line of the window.
//
//     input line   . a b c d e .        STRIP = 4, SIZE_X = 3, padding 1
//     outputs        0 1 2 3            cell c feeds outputs 1, 2 and 3
//
// IN_*, OUT_*, SIZE_*, STRIDE_*, DILATION_*, PAD_*   the window along Z, Y and X
// Sum, IDENTITY                                      a vector of sums, and what padding contributes to it
// read_picture(o, pixel, channel)                    a vector of the input
// read_weights(o, tap, channel)                      a vector of weights
// ACCUMULATE(sum, cell, weight)

#define STRIPS CEIL_DIV(OUT_X, STRIP)
#define LAST_STRIP_START ((STRIPS - 1) * STRIP * STRIDE_X - PAD_X)

/// The cell `place` cells into the strip's part of a line. As `place` is a constant, only the few cells that can be
/// padding in some strip keep their test.
INLINE Sum read_cell(Operands o, Index line, Index start, int place, Index channel) {
  const bool before = place < PAD_X && start + place < 0;
  const bool after = LAST_STRIP_START + place >= IN_X && start + place >= IN_X;
  return before || after ? (Sum)(IDENTITY) : read_picture(o, line + start + place, channel);
}

INLINE void visit(Operands o, Index strip, Index channel) {
  const Index x = MOD(strip, STRIPS) * STRIP;
  const Index output_line = DIV(strip, STRIPS);
  const Index y = MOD(output_line, OUT_Y);
  const Index z = MOD(DIV(output_line, OUT_Y), OUT_Z);
  const Index item = DIV(output_line, OUT_Y * OUT_Z);

  Sum sums[STRIP];
  UNROLL for (int i = 0; i < STRIP; ++i) sums[i] = (Sum)(IDENTITY);
  LINE_UNROLL for (int window_line = 0; window_line < SIZE_Z * SIZE_Y; ++window_line) {
    const Index input_z = z * STRIDE_Z - PAD_Z + DIV(window_line, SIZE_Y) * DILATION_Z;
    const Index input_y = y * STRIDE_Y - PAD_Y + MOD(window_line, SIZE_Y) * DILATION_Y;
    if ((uint)input_z >= IN_Z || (uint)input_y >= IN_Y) continue;
    const Index line = ((item * IN_Z + input_z) * IN_Y + input_y) * IN_X;
    TAP_UNROLL for (int tap = 0; tap < SIZE_X; ++tap) {
      const Sum weight = read_weights(o, window_line * SIZE_X + tap, channel);
      UNROLL for (int i = 0; i < STRIP; ++i) {
        const Sum cell = read_cell(o, line, x * STRIDE_X - PAD_X, i * STRIDE_X + tap * DILATION_X, channel);
        sums[i] = ACCUMULATE(sums[i], cell, weight);
      }
    }
  }

  const Index pixel = output_line * OUT_X + x;
  Result results[STRIP];
  UNROLL for (int i = 0; i < STRIP; ++i) {
    if (i <= (OUT_X - 1) % STRIP || x + i < OUT_X) results[i] = epilogue(o, pixel + i, channel, sums[i]);
  }
  UNROLL for (int i = 0; i < STRIP; ++i) {
    if (i <= (OUT_X - 1) % STRIP || x + i < OUT_X) store_result(o, pixel + i, channel, results[i]);
  }
}
