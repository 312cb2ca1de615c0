// Values that pass between the 32 work-items of a warp, in registers. All of them must take part.

#define LANE MOD(LOCAL_ID, 32)

/// The `value` of the work-item whose number ends in the same five bits as `lane`.
INLINE float from_lane(float value, int lane) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(lane));
  return value;
}

INLINE bool is_true_in_any_lane(bool condition) {
  int found;
  __asm__ volatile("{ .reg .pred p; setp.ne.b32 p, %1, 0; vote.sync.any.pred p, p, -1; selp.b32 %0, 1, 0, p; }"
                   : "=r"(found)
                   : "r"((int)condition));
  return found;
}
