// Picks the COUNT best of each list of LENGTH scores, with one work-group for each list. In every round each
// work-item finds the best of its share that ranks behind the last pick, and the group takes the best of those.
//
// LOWEST_SCORE                  no lower score is picked
// MAX_OVERLAP                   defined only with boxes: more overlap with a pick rules an element out
// read_score(o, list, index)
// read_box(o, list, index)      (top, left, bottom, right), for overlap.cl

#define STEPS CEIL_DIV(LENGTH, GROUP_SIZE)

typedef struct {
  float score;
  int index;
} Candidate;

INLINE bool beats(Candidate a, Candidate b) {
  return a.score > b.score || (a.score == b.score && a.index < b.index);
}

INLINE Candidate best_of_group(Candidate best, __local uint4* scratch) {
#if GROUP_SIZE > 1
  READ_ONCE __local Candidate* all = (__local Candidate*)scratch;
  all[LOCAL_ID] = best;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int distance = GROUP_SIZE / 2; distance > 0; distance /= 2) {
    if (LOCAL_ID < distance && beats(all[LOCAL_ID + distance], best)) all[LOCAL_ID] = best = all[LOCAL_ID + distance];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  best = all[0];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return best;
}

BODY void run_tile(Operands o, int list, __local uint4* scratch) {
  Candidate last = {INFINITY, -1};
#ifdef MAX_OVERLAP
  // One bit for each element of this work-item's share, so that a round compares with the last pick alone.
  uint ruled_out[CEIL_DIV(STEPS, 32)] = {0};
#endif
  for (int place = 0; place < COUNT; ++place) {
    Candidate best = {-INFINITY, -1};
#ifdef MAX_OVERLAP
    const float4 last_box = last.index < 0 ? (float4)(0) : read_box(o, list, last.index);
#endif
    const int steps = last.score == -INFINITY ? 0 : STEPS;
    for (int step = 0; step < steps && step * GROUP_SIZE + LOCAL_ID < LENGTH; ++step) {
      const int index = step * GROUP_SIZE + LOCAL_ID;
      const Candidate next = {read_score(o, list, index), index};
      if (!(next.score >= LOWEST_SCORE && beats(last, next))) continue;
#ifdef MAX_OVERLAP
      const uint bit = 1u << (step % 32);
      if ((ruled_out[step / 32] & bit) || overlap_too_much(read_box(o, list, index), last_box)) {
        ruled_out[step / 32] |= bit;
        continue;
      }
#endif
      if (beats(next, best)) best = next;
    }
    last = best_of_group(best, scratch);
    if (LOCAL_ID == 0) store_result(o, list, place, epilogue(o, list, place, last.index));
  }
}
