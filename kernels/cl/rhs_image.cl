// The right operand of a GEMM, read through an image. WIDTH is 4.
//
// rhs_x, rhs_y(o, batch, word, column)   a word's place in its row of the image, four to a texel, and that row
// rhs_exists(o, batch, word, column)     whether the word is stored; the others are 0
// TEXEL_HOLDS_COLUMNS                    whether a texel is four columns of one word, or four words of one column
// READ_TEXEL                             the read_image function that gives a Sum

INLINE Sum rhs_texel(Operands o, Index batch, Index word, Index column IMAGE_PARAMETER) {
  const int2 place = (int2)(DIV(rhs_x(o, batch, word, column), 4), rhs_y(o, batch, word, column));
  return rhs_exists(o, batch, word, column) ? READ_TEXEL(image, place) : (Sum)(0);
}

#if TEXEL_HOLDS_COLUMNS
#define read_rhs(o, batch, word, column) rhs_texel(o, batch, word, column, image)
#else
// The loop unrolls four words at a time, so that they share their reads and each lane is known.
INLINE Sum rhs_across_texels(Operands o, Index batch, Index word, Index column IMAGE_PARAMETER) {
  const int lane = MOD(word, 4);
  Word words[4];
  UNROLL for (int j = 0; j < 4; ++j) {
    const Sum texel = rhs_texel(o, batch, word - lane, column + j, image);
    words[j] = lane == 0 ? texel.s0 : lane == 1 ? texel.s1 : lane == 2 ? texel.s2 : texel.s3;
  }
  return (Sum)(words[0], words[1], words[2], words[3]);
}
#define read_rhs(o, batch, word, column) rhs_across_texels(o, batch, word, column, image)
#endif
