// Moves vectors between memory and registers. Callers pass constants for `stride` and `count`, so that each call
// folds to the few instructions that it needs. No function touches an element that it was not asked for.
//
// Stored, Scalar   an element in memory, and in a register: float, int or long
// WIDTH            the lanes of a Vector
// Vector, Ints     WIDTH Scalars, and WIDTH ints
// StoredVector     WIDTH Stored elements, or their bits if they are halves
// STORED_BYTES     the size of a Stored
// IS_HALF          whether Stored is half, which needs no half arithmetic here
// HAS_PAIRS        defined where nvidia_pairs.cl came first
// NARROW(name_)    the same function for half the width

#if WIDTH == 1

INLINE Vector load(__global const Stored* source, Index stride, int count, Scalar fill) {
#if IS_HALF
  return count > 0 ? vload_half(0, source) : fill;
#else
  return count > 0 ? (Scalar)*source : fill;
#endif
}

INLINE void store(__global Stored* target, Index stride, int count, Vector value) {
#if IS_HALF
  if (count > 0) vstore_half(value, 0, target);
#else
  if (count > 0) *target = (Stored)value;
#endif
}

INLINE Vector gather(__global const Stored* source, Ints offsets, Ints wanted, Scalar fill) {
  return load(source + offsets, 1, wanted != 0, fill);
}

INLINE Vector gather_all(__global const Stored* source, Ints offsets) {
  return load(source + offsets, 1, 1, 0);
}

INLINE void scatter(__global Stored* target, Ints offsets, Ints wanted, Vector value) {
  store(target + offsets, 1, wanted != 0, value);
}

#else

#ifdef __clang__
// A whole vector at any element's address. vload and vstore say the same, but some drivers split them into lanes.
typedef StoredVector __attribute__((aligned(sizeof(Stored)))) Unaligned;
#define READ(source) (*(__global const Unaligned*)(source))
#define WRITE(target, value) (*(__global Unaligned*)(target) = (value))
#else
#define READ(source) JOIN(vload, WIDTH)(0, source)
#define WRITE(target, value) JOIN(vstore, WIDTH)(value, 0, target)
#endif

// On x86, PoCL's vload_half and vstore_half fault unless the whole vector is aligned, so they get a private copy.
#ifdef __x86_64__
#define HALVES_NEED_ALIGNMENT IS_HALF
#else
#define HALVES_NEED_ALIGNMENT 0
#endif

/// The first `count` lanes come from elements `stride` apart, and the others are `fill`.
INLINE Vector load(__global const Stored* source, Index stride, int count, Scalar fill) {
  if (count <= 0) return (Vector)(fill);
  if (count >= WIDTH && stride == 1) {
#if HALVES_NEED_ALIGNMENT
    const StoredVector bits = READ(source);
    return JOIN(vload_half, WIDTH)(0, (const half*)&bits);
#elif IS_HALF
    return JOIN(vload_half, WIDTH)(0, source);
#else
    return CONVERT_VECTOR(Vector, READ(source));
#endif
  }
  return (Vector)(NARROW(load_)(source, stride, count, fill),
                  NARROW(load_)(source + WIDTH / 2 * stride, stride, count - WIDTH / 2, fill));
}

/// Stores the first `count` lanes, `stride` elements apart.
INLINE void store(__global Stored* target, Index stride, int count, Vector value) {
  if (count <= 0) return;
  if (count >= WIDTH && stride == 1) {
#if HALVES_NEED_ALIGNMENT
    StoredVector bits;
    JOIN(vstore_half, WIDTH)(value, 0, (half*)&bits);
    WRITE(target, bits);
#elif IS_HALF
    JOIN(vstore_half, WIDTH)(value, 0, target);
#else
    WRITE(target, CONVERT_VECTOR(StoredVector, value));
#endif
    return;
  }
  NARROW(store_)(target, stride, count, value.lo);
  NARROW(store_)(target + WIDTH / 2 * stride, stride, count - WIDTH / 2, value.hi);
}

// GPUs move a vector in one instruction only if they know that it lies at a multiple of its size. An application's
// buffers are aligned to no more than 16 bytes, so a wider vector moves in parts. Halves are moved as bits and
// converted in private memory, since NVIDIA's vloada_half and vstorea_half go lane by lane.

INLINE Vector load_aligned(__global const Stored* source) {
#if WIDTH * STORED_BYTES > 16
  return (Vector)(NARROW(load_aligned_)(source), NARROW(load_aligned_)(source + WIDTH / 2));
#elif defined(HAS_PAIRS)
  return from_pairs(*(__global const Pairs*)source);
#elif IS_HALF
  const StoredVector bits = *(__global const StoredVector*)source;
  return JOIN(vloada_half, WIDTH)(0, (const half*)&bits);
#else
  return CONVERT_VECTOR(Vector, *(__global const StoredVector*)source);
#endif
}

INLINE void store_aligned(__global Stored* target, Vector value) {
#if WIDTH * STORED_BYTES > 16
  NARROW(store_aligned_)(target, value.lo);
  NARROW(store_aligned_)(target + WIDTH / 2, value.hi);
#elif defined(HAS_PAIRS)
  *(__global Pairs*)target = to_pairs(value);
#elif IS_HALF
  StoredVector bits;
  JOIN(vstorea_half, WIDTH)(value, 0, (half*)&bits);
  *(__global StoredVector*)target = bits;
#else
  *(__global StoredVector*)target = CONVERT_VECTOR(StoredVector, value);
#endif
}

/// The lanes where `wanted` is not 0 come from `offsets`, and the others are `fill`.
INLINE Vector gather(__global const Stored* source, Ints offsets, Ints wanted, Scalar fill) {
#if HAS_AVX512 && WIDTH == 16 && STORED_BYTES == 4
  const ushort mask = __builtin_ia32_cmpd512_mask(wanted, (Ints)(0), 4, 0xffff);  // 4 is "not equal"
  const void* base = (const void*)(size_t)source;
  return __builtin_astype(__builtin_ia32_gathersiv16si((Ints)(as_int(fill)), base, offsets, mask, 4), Vector);
#else
  return (Vector)(NARROW(gather_)(source, offsets.lo, wanted.lo, fill),
                  NARROW(gather_)(source, offsets.hi, wanted.hi, fill));
#endif
}

/// With no lane to test, single loads are faster than a CPU's gather instruction.
INLINE Vector gather_all(__global const Stored* source, Ints offsets) {
  return (Vector)(NARROW(gather_all_)(source, offsets.lo), NARROW(gather_all_)(source, offsets.hi));
}

INLINE void scatter(__global Stored* target, Ints offsets, Ints wanted, Vector value) {
  NARROW(scatter_)(target, offsets.lo, wanted.lo, value.lo);
  NARROW(scatter_)(target, offsets.hi, wanted.hi, value.hi);
}

#endif

#if STORED_BYTES == 1
/// `gather_all` from a table of 256 elements, by the lowest byte of each index.
INLINE Vector look_up(__global const Stored* table, Ints indices) {
#if HAS_AVX512 && WIDTH == 16
  // The table fits four registers. Each lane picks its word from a pair of them, and then its byte from that.
  typedef Ints __attribute__((aligned(1))) Words;
  __global const Words* words = (__global const Words*)table;
  const Ints front = __builtin_astype(__builtin_ia32_vpermi2vard512(words[0], indices >> 2, words[1]), Ints);
  const Ints back = __builtin_astype(__builtin_ia32_vpermi2vard512(words[2], indices >> 2, words[3]), Ints);
  const Ints shifted = ((indices & 128) == 0 ? front : back) >> (indices << 3);
  return CONVERT_VECTOR(Vector, CONVERT_VECTOR(StoredVector, shifted));
#else
  return gather_all(table, indices & 255);
#endif
}
#endif
