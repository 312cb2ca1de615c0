// Resizes a picture: each output pixel is a weighted sum of TAPS_Y x TAPS_X input pixels, listed in tables.
//
// IN_Y, IN_X, OUT_Y, OUT_X            the two pictures' sizes
// STRIP                               the neighbouring outputs of one visit, which share their input lines
// Weight, Sum                         a weight, and a vector of sums
// read_picture(o, pixel, channel)     a vector of the input
// read_rows, read_row_weights         the tables, at (o, output index, tap)
// read_columns, read_column_weights

#define STRIPS CEIL_DIV(OUT_X, STRIP)

INLINE void visit(Operands o, Index strip, Index channel) {
  const Index output_line = DIV(strip, STRIPS);
  const Index y = MOD(output_line, OUT_Y);
  Index lines[TAPS_Y];
  Weight line_weights[TAPS_Y];
  for (int tap = 0; tap < TAPS_Y; ++tap) {
    lines[tap] = (DIV(output_line, OUT_Y) * IN_Y + clamp(read_rows(o, y, tap), 0, IN_Y - 1)) * IN_X;
    line_weights[tap] = read_row_weights(o, y, tap);
  }

  const Index first_x = MOD(strip, STRIPS) * STRIP;
  NO_UNROLL for (Index x = first_x; x < first_x + STRIP && x < OUT_X; ++x) {
    Sum sum = (Sum)(0);
    for (int tap_x = 0; tap_x < TAPS_X; ++tap_x) {
      const Index column = clamp(read_columns(o, x, tap_x), 0, IN_X - 1);
      Sum column_sum = (Sum)(0);
      for (int tap = 0; tap < TAPS_Y; ++tap)
        column_sum += read_picture(o, lines[tap] + column, channel) * line_weights[tap];
      sum += column_sum * read_column_weights(o, x, tap_x);
    }
    const Index pixel = output_line * OUT_X + x;
    store_result(o, pixel, channel, epilogue(o, pixel, channel, sum));
  }
}
