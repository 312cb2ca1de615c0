// One reduction along the lines of rows.cl. The order is fixed, so that runs repeat bit for bit.
//
// Vector, Mask        WIDTH elements, and WIDTH signed integers as wide
// COMBINE, IDENTITY   the operation on Vectors, and the element that it leaves alone

INLINE Vector start(void) {
  return (Vector)(IDENTITY);
}

INLINE Vector accumulate(Vector total, Vector value, Index column) {
#if INNER == 1 && LENGTH % WIDTH != 0
  if (column >= LENGTH - LENGTH % WIDTH) {
    value = CONVERT_VECTOR(Mask, JOIN(LANES_, WIDTH)) < LENGTH % WIDTH ? value : (Vector)(IDENTITY);
  }
#endif
  return COMBINE(total, value);
}

INLINE void swap(Vector* a, Vector* b) {
  const Vector first = *a;
  *a = *b;
  *b = first;
}

/// The line's total, in each work-item that shares the line and in each lane that holds it.
INLINE Vector finish(Vector total, Line line, __local uint4* scratch) {
#if INNER == 1 && WIDTH >= 16
  total = COMBINE(total, (Vector)(total.hi, total.lo));
  total = COMBINE(total, total.s4567012345670123);
  total = COMBINE(total, total.s2301230123012301);
#elif INNER == 1 && WIDTH >= 8
  total = COMBINE(total, total.s45670123);
  total = COMBINE(total, total.s23012301);
#elif INNER == 1 && WIDTH >= 4
  total = COMBINE(total, total.s2301);
#endif
#if INNER == 1 && WIDTH >= 2
  total = COMBINE((Vector)(total.s0), (Vector)(total.s1));
#endif

#if IN_WARP > 1
  UNROLL for (int distance = 1; distance < IN_WARP; distance *= 2) {
    total = COMBINE(total, (Vector)(from_lane(*(float*)&total, LOCAL_ID ^ distance)));
  }
#endif
#if SPLIT > IN_WARP
  READ_ONCE __local Vector* mine = (__local Vector*)scratch + LOCAL_ID;
  *mine = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int distance = SPLIT / 2; distance >= IN_WARP; distance /= 2) {
    if (line.part < distance) *mine = COMBINE(*mine, mine[distance * PART_STRIDE]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  total = mine[-line.part * PART_STRIDE];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return total;
}
