// Resizes a picture: each output pixel is a weighted sum of TAPS_Y x TAPS_X input pixels, listed in tables.
//
// IN_Y, IN_X, OUT_Y, OUT_X            the two pictures' sizes
// STRIP                               the neighbouring outputs of one visit, which share their input lines
// BLENDS_AHEAD                        whether a visit is a whole line, whose input lines it first blends into one
// VECTORS, LANES                      the vectors of channels in one visit, and the channels in each
// Weight, Sum                         a weight, and a vector of sums
// read_picture(o, pixel, channel)     a vector of the input
// read_rows, read_row_weights         the tables, at (o, output index, tap)
// read_columns, read_column_weights

#define STRIPS CEIL_DIV(OUT_X, STRIP)

/// Where the taps of one output lie, in pixels, and their weights.
typedef struct {
  Index lines[TAPS_Y];
  Weight line_weights[TAPS_Y];
  Index columns[TAPS_X];
  Weight column_weights[TAPS_X];
} Taps;

INLINE Sum blend_lines(Operands o, const Taps* taps, Index column, Index channel) {
  Sum sum = (Sum)(0);
  TAP_UNROLL for (int tap = 0; tap < TAPS_Y; ++tap) sum +=
      read_picture(o, taps->lines[tap] + column, channel) * taps->line_weights[tap];
  return sum;
}

INLINE void finish_vector(Operands o, const Taps* taps, const Sum* blended, Index pixel, Index channel) {
  Sum sum = (Sum)(0);
  TAP_UNROLL for (int tap = 0; tap < TAPS_X; ++tap) {
    const Index column = taps->columns[tap];
    sum +=
        (BLENDS_AHEAD ? blended[column * VECTORS] : blend_lines(o, taps, column, channel)) * taps->column_weights[tap];
  }
  store_result(o, pixel, channel, epilogue(o, pixel, channel, sum));
}

INLINE void visit(Operands o, Index strip, Index channel) {
  const Index output_line = DIV(strip, STRIPS);
  const Index y = MOD(output_line, OUT_Y);
  Taps taps;
  TAP_UNROLL for (int tap = 0; tap < TAPS_Y; ++tap) {
    taps.lines[tap] = (DIV(output_line, OUT_Y) * IN_Y + clamp(read_rows(o, y, tap), 0, IN_Y - 1)) * IN_X;
    taps.line_weights[tap] = read_row_weights(o, y, tap);
  }

  Sum blended[BLENDS_AHEAD ? IN_X * VECTORS : 1];
  NO_UNROLL for (Index column = 0; BLENDS_AHEAD && column < IN_X; ++column) {
    NO_UNROLL for (int vector = 0; vector < VECTORS; ++vector) blended[column * VECTORS + vector] =
        blend_lines(o, &taps, column, vector * LANES);
  }

  const Index first_x = MOD(strip, STRIPS) * STRIP;
  NO_UNROLL for (Index x = first_x; x < first_x + STRIP && x < OUT_X; ++x) {
    TAP_UNROLL for (int tap = 0; tap < TAPS_X; ++tap) {
      taps.columns[tap] = clamp(read_columns(o, x, tap), 0, IN_X - 1);
      taps.column_weights[tap] = read_column_weights(o, x, tap);
    }
    // The last vector stands apart, since only it may be partial.
    const Index pixel = output_line * OUT_X + x;
    NO_UNROLL for (int vector = 0; vector < VECTORS - 1; ++vector)
        finish_vector(o, &taps, blended + vector, pixel, vector * LANES);
    finish_vector(o, &taps, blended + VECTORS - 1, pixel, VECTORS == 1 ? channel : (VECTORS - 1) * LANES);
  }
}
