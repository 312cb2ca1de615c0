// The sums of window.cl for an 8-bit depthwise convolution with AVX-512's dot products, which take four bytes in each
// lane. The bytes are one channel of up to four lines, so one instruction does a whole column of a 3 x 3 window.
//
// PICTURE, CHANNELS                      the input's bytes
// CELL_SIGN_BITS, CELL_ZERO              what makes them unsigned, and their zero point after that
// read_stacked(o, stack, tap, channel)   the signed weights of lines 4 * stack on, with zeros past the last line
// WEIGHT_ZERO                            their zero point, which is above -128

#define STACKS CEIL_DIV(SIZE_Y, 4)
#define CELLS ((STRIP - 1) * STRIDE_X + (SIZE_X - 1) * DILATION_X + 1)

INLINE Sum add_dots(Sum sum, Sum cells, Sum weights) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(cells), "v"(weights));
  return sum;
}

/// Byte `i` of lane `c` is `picture[lines[i] + offset + c]`. The bytes from `count` on are anything.
INLINE Sum stack_bytes(__global const uchar* picture, const Index lines[4], int count, Index offset) {
  typedef int4 __attribute__((aligned(1))) Bytes;
  // With the 16 channels in each quarter of a vector, no byte has to leave its quarter.
  const Sum picks = LANES_16 * 0x01010101;
  Sum stacked;
  UNROLL for (int i = 0; i < 4; ++i) {
    if (i >= count) continue;
    const Sum bytes = (*(__global const Bytes*)(picture + lines[i] + offset)).s0123012301230123;
    if (i == 0) __asm__("vpshufb %2, %1, %0" : "=v"(stacked) : "v"(bytes), "v"(picks));
    if (i > 0)
      __asm__("vpshufb %2, %1, %0 %{%3%}" : "+v"(stacked) : "v"(bytes), "v"(picks), "Yk"(0x1111111111111111 << i));
  }
  return stacked ^ (int)CELL_SIGN_BITS;
}

INLINE void sum_windows(Operands o, Index item, Index y, Index x, Index channel, Sum sums[LINES][STRIP]) {
  const Sum zeros = (Sum)((int)(CELL_ZERO * 0x01010101u));
  const Index start = x * STRIDE_X - PAD_X;
  Index lines[STACKS][4];
  Sum weights[STACKS][SIZE_X];
  Sum weight_offsets[STACKS];
  Sum of_zeros = (Sum)(0);
  UNROLL for (int stack = 0; stack < STACKS; ++stack) {
    // A line of padding is read as the nearest real one, and gets weights of zero.
    uint mask = 0;
    UNROLL for (int i = 0; i < 4; ++i) {
      const Index line = y * STRIDE_Y - PAD_Y + (4 * stack + i) * DILATION_Y;
      if (4 * stack + i < SIZE_Y && (uint)line < IN_Y) mask |= 0xffu << 8 * i;
      const Index nearest = line < 0 ? 0 : line < IN_Y ? line : IN_Y - 1;
      lines[stack][i] = ((item * IN_Y + nearest) * IN_X + start) * CHANNELS + channel;
    }
    weight_offsets[stack] = (Sum)((int)((-WEIGHT_ZERO & 255) * 0x01010101u & mask));
    UNROLL for (int tap = 0; tap < SIZE_X; ++tap) {
      weights[stack][tap] = read_stacked(o, stack, tap, channel) & (int)mask;
      of_zeros = add_dots(of_zeros, zeros, weights[stack][tap]);
      if (WEIGHT_ZERO != 0) of_zeros = add_dots(of_zeros, zeros, weight_offsets[stack]);
    }
  }

  UNROLL for (int i = 0; i < STRIP; ++i) sums[0][i] = (Sum)(0);
  FOR_EACH_PAIR(stack, STACKS, place, CELLS) {
    const Sum cells =
        IS_PADDING(X, start, place) ? zeros : stack_bytes(PICTURE, lines[stack], SIZE_Y - 4 * stack, place * CHANNELS);
    UNROLL for (int tap = 0; tap < SIZE_X; ++tap) {
      const int first = place - tap * DILATION_X;
      if (first < 0 || first % STRIDE_X != 0 || first / STRIDE_X >= STRIP) continue;
      Sum* sum = &sums[0][first / STRIDE_X];
      *sum = add_dots(*sum, cells, weights[stack][tap]);
      if (WEIGHT_ZERO != 0) *sum = add_dots(*sum, cells, weight_offsets[stack]);
    }
  }
  UNROLL for (int i = 0; i < STRIP; ++i) sums[0][i] -= of_zeros;
}
