// top_k.cl for a CPU, with the same macros: one work-item reads its list once. It collects candidates, and whenever
// it has CAPACITY of them it keeps the COUNT best, the worst of which then bars most of the rest of the list.
//
// CAPACITY   above COUNT, or LENGTH. With boxes it is LENGTH, since any candidate may be needed.

/// Of two keys, the larger has the higher score, or the same score and the lower index.
INLINE ulong key_of(float score, int index) {
  const int bits = as_int(score + 0.0f);  // -0 becomes 0
  return (ulong)as_uint(bits ^ (bits >> 31 | INT_MIN)) << 32 | as_uint(~index);
}

INLINE int index_of(ulong key) {
  return ~(int)key;
}

/// Puts `key` into the hole at `place`, or below it.
INLINE void sift_down(ulong* heap, int size, int place, ulong key) {
  for (int child = 2 * place + 1; child < size; place = child, child = 2 * place + 1) {
    child += heap[child + 1 < size ? child + 1 : child] > heap[child];
    if (heap[child] < key) break;
    heap[place] = heap[child];
  }
  heap[place] = key;
}

/// Moves the best of `size` candidates to the end of `keys`, the very best last, and returns how many.
OUTLINE int pick(Operands o, int list, ulong* keys, int size) {
  for (int place = size / 2 - 1; place >= 0; --place) sift_down(keys, size, place, keys[place]);
  int picks = 0;
  while (picks < COUNT && size > 0) {
    const ulong best = keys[0];
    --size;
    sift_down(keys, size, 0, keys[size]);
#ifdef MAX_OVERLAP
    const float4 box = read_box(o, list, index_of(best));
    int passed = 0;
    while (passed < picks && !overlap_too_much(box, read_box(o, list, index_of(keys[CAPACITY - 1 - passed])))) ++passed;
    if (passed < picks) continue;
#endif
    keys[CAPACITY - ++picks] = best;
  }
  return picks;
}

BODY void run_tile(Operands o, int list, __local uint4* scratch) {
  ulong keys[CAPACITY];
  int size = 0;
  float lowest = LOWEST_SCORE < -FLT_MAX ? -FLT_MAX : LOWEST_SCORE;
  for (int index = 0; index < LENGTH; ++index) {
    const float score = read_score(o, list, index);
    if (!(score >= lowest)) continue;
    keys[size++] = key_of(score, index);
    if (CAPACITY == LENGTH || size < CAPACITY) continue;
    size = pick(o, list, keys, size);
    NO_UNROLL for (int place = 0; place < COUNT; ++place) keys[place] = keys[CAPACITY - COUNT + place];
    lowest = read_score(o, list, index_of(keys[0]));
  }
  const int picks = pick(o, list, keys, size);
  NO_UNROLL for (int place = 0; place < COUNT; ++place) {
    store_result(o, list, place, epilogue(o, list, place, place < picks ? index_of(keys[CAPACITY - 1 - place]) : -1));
  }
}
