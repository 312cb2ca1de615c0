// Integer multiply-adds, exact for all inputs, in the best form that the device has.
//
// WIDTH, Vector   the lanes, and that many ints
// NARROW(name_)   the same function for half the width
// DOT             which instructions to use: one of the DOT_* below

#define DOT_PORTABLE 0
#define DOT_KHR 1     // cl_khr_integer_dot_product
#define DOT_NVIDIA 2  // dp4a
#define DOT_X86 3     // pmaddwd, on vectors up to the native width
#define DOT_VNNI 4    // vpdpbusd and vpdpwssd, likewise

#define ON_X86 (DOT >= DOT_X86 && WIDTH >= 4)

#if ON_X86
typedef short __attribute__((ext_vector_type(2 * WIDTH))) Shorts;

/// In each lane, `sum` plus the products of the two pairs of shorts.
INLINE Vector add_pair_products(Vector sum, Vector a, Vector b) {
#if DOT == DOT_VNNI
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  Vector products;
  __asm__("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(a), "v"(b));
  return sum + products;
#endif
}
#endif

/// In each lane, `sum + a * b`, for factors that fit a short.
INLINE Vector add_product(Vector sum, Vector a, Vector b) {
#if ON_X86
  return add_pair_products(sum, a, b & 0xffff);
#else
  return sum + a * b;
#endif
}

/// In each lane, `sum` plus the dot product of the four unsigned bytes of `lhs` and the four signed bytes of `rhs`.
INLINE Vector add_dot(Vector sum, int lhs, Vector rhs) {
#if ON_X86 && DOT == DOT_VNNI
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"((Vector)(lhs)), "v"(rhs));
  return sum;
#elif ON_X86
  // pmaddubsw would saturate, so the even and the odd bytes are widened to shorts instead.
  const Shorts pairs = __builtin_astype(rhs, Shorts);
  const Vector bytes = lhs;
  sum = add_pair_products(sum, bytes & 0x00ff00ff, __builtin_astype(pairs << 8 >> 8, Vector));
  return add_pair_products(sum, bytes >> 8 & 0x00ff00ff, __builtin_astype(pairs >> 8, Vector));
#elif DOT != DOT_NVIDIA && DOT != DOT_KHR
  sum += (lhs & 255) * (rhs << 24 >> 24) + (lhs >> 8 & 255) * (rhs << 16 >> 24);
  return sum + (lhs >> 16 & 255) * (rhs << 8 >> 24) + (lhs >> 24 & 255) * (rhs >> 24);
#elif WIDTH > 1
  return (Vector)(NARROW(add_dot_)(sum.lo, lhs, rhs.lo), NARROW(add_dot_)(sum.hi, lhs, rhs.hi));
#elif DOT == DOT_NVIDIA
  __asm__("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(lhs), "r"(rhs));
  return sum;
#else
  // The packed form is the one that every device with the extension has.
  return sum + dot_4x8packed_us_int(as_uint(lhs), as_uint(rhs));
#endif
}
