// Values that pass between the 32 work-items of a warp, in registers. All of them must take part. It comes before
// the bodies in every program of the matrix class.

#define LANE MOD(LOCAL_ID, 32)
#define ELEMENT(vector, index) ((float*)&(vector))[index]

/// The `value` of the work-item whose number ends in the same five bits as `lane`.
INLINE float from_lane(float value, int lane) {
  int bits = as_int(value);
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(bits) : "r"(lane));
  return as_float(bits);
}

/// Tells the compiler that `value` is the same throughout a warp. It then keeps one copy of it and of all that follows
/// from it, and knows that no branch on it splits the warp.
INLINE int warp_wide(int value) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(value));
  return value;
}

/// The sum of `value` over the four lanes 4g + q.
INLINE int sum_over_quad(int value) {
  UNROLL for (int distance = 1; distance <= 2; distance *= 2) {
    int other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(value), "r"(distance));
    value += other;
  }
  return value;
}

INLINE bool is_true_in_any_lane(bool condition) {
  int found;
  __asm__ volatile("{ .reg .pred p; setp.ne.b32 p, %1, 0; vote.sync.any.pred p, p, -1; selp.b32 %0, 1, 0, p; }"
                   : "=r"(found)
                   : "r"((int)condition));
  return found;
}
