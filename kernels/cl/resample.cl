// Resizes a picture: each output pixel is a weighted sum of TAPS_Y x TAPS_X input pixels, listed in tables.
//
// IN_Y, IN_X, OUT_Y, OUT_X            the two pictures' sizes
// Sum                                 a vector of sums
// read_picture(o, pixel, channel)     a vector of the input
// read_rows, read_row_weights         the tables, at (o, output index, tap)
// read_columns, read_column_weights

INLINE void visit(Operands o, Index pixel, Index channel) {
  const Index x = MOD(pixel, OUT_X);
  const Index y = MOD(DIV(pixel, OUT_X), OUT_Y);
  const Index item = DIV(pixel, OUT_X * OUT_Y);
  Sum sum = (Sum)(0);
  for (int tap_y = 0; tap_y < TAPS_Y; ++tap_y) {
    const Index line = (item * IN_Y + clamp(read_rows(o, y, tap_y), 0, IN_Y - 1)) * IN_X;
    Sum line_sum = (Sum)(0);
    for (int tap_x = 0; tap_x < TAPS_X; ++tap_x) {
      const Index source = line + clamp(read_columns(o, x, tap_x), 0, IN_X - 1);
      line_sum += read_picture(o, source, channel) * read_column_weights(o, x, tap_x);
    }
    sum += line_sum * read_row_weights(o, y, tap_y);
  }
  store_result(o, pixel, channel, epilogue(o, pixel, channel, sum));
}
