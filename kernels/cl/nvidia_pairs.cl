// Halves as pairs in 32-bit words. NVIDIA's compiler moves at most four elements in one instruction, so only this form
// reaches 16 bytes. It comes before memory.cl, and takes the same macros.
//
// Pairs   WIDTH / 2 ints

#define HAS_PAIRS

INLINE Vector from_pairs(Pairs pairs) {
#if WIDTH == 2
  float x, y;
  __asm__("{ .reg .b16 x, y; mov.b32 {x, y}, %2; cvt.f32.f16 %0, x; cvt.f32.f16 %1, y; }"
          : "=f"(x), "=f"(y)
          : "r"(pairs));
  return (Vector)(x, y);
#else
  return (Vector)(NARROW(from_pairs_)(pairs.lo), NARROW(from_pairs_)(pairs.hi));
#endif
}

INLINE Pairs to_pairs(Vector value) {
#if WIDTH == 2
  int pair;
  __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(value.x), "f"(value.y));
  return pair;
#else
  return (Pairs)(NARROW(to_pairs_)(value.lo), NARROW(to_pairs_)(value.hi));
#endif
}
