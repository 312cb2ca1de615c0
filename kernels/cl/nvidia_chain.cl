// Many layers in one launch. Each call is cut into slots, numbered through the whole chain. A work-group draws the
// next slot from a counter, and waits until all slots of the earlier calls are done. It therefore only ever waits for
// slots that running groups already hold, however few groups the device runs at once.
//
// OpenCL promises neither progress nor visibility between work-groups. NVIDIA's hardware gives the first, and PTX's
// acquire and release the second.
//
// BUFFER_PARAMETERS, BUFFERS   a buffer and a byte offset for each of the plan's buffers
// run_call(BUFFERS, call, slot, slots, scratch)   runs every `slots`-th tile of a call, from `slot` on
// CHAIN_GROUP_SIZE, CHAIN_SCRATCH
// kFirstSlots   the number of each call's first slot, and then the number of slots
// CHAIN_STATE   the address of a ChainState

/// It is all zeros between launches.
typedef struct {
  ulong counts;  // the slots drawn, and in the upper half the slots done, so that one atomic step does both
  volatile uint timed_out;
} ChainState;

#define ONE_DRAWN 1ul
#define ONE_DONE (1ul << 32)
// Seconds' worth. Past it the results are wrong, and the host runs again with a launch for each call.
#define MOST_POLLS (1 << 22)

INLINE ulong add_to_counts(__global ChainState* state, ulong amount) {
  ulong before;
  __asm__ volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], %2;" : "=l"(before) : "l"(state), "l"(amount) : "memory");
  return before;
}

INLINE void wait_until_done(__global ChainState* state, ulong counts, int slots) {
  for (int polls = 0; (int)(counts >> 32) < slots; ++polls) {
    if (polls == MOST_POLLS || (polls % 256 == 255 && state->timed_out)) {
      state->timed_out = 1;
      return;
    }
    __asm__ volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(counts) : "l"(state) : "memory");
  }
}

__kernel __attribute__((reqd_work_group_size(CHAIN_GROUP_SIZE, 1, 1))) void dispatch(BUFFER_PARAMETERS, int first,
                                                                                     int end) {
  __local uint4 scratch[CHAIN_SCRATCH] __attribute__((aligned(128)));
  __local int drawn;
  __global ChainState* state = (__global ChainState*)(CHAIN_STATE);
  const bool is_leader = get_local_id(0) == 0;
  const int base = kFirstSlots[first];
  const int total = kFirstSlots[end] - base;

  int call = first;
  for (ulong amount = ONE_DRAWN;; amount = ONE_DRAWN + ONE_DONE) {
    ulong counts = 0;
    if (is_leader) {
      counts = add_to_counts(state, amount) + amount;
      drawn = (int)counts - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const int ticket = drawn;
    if (ticket >= total) {
      // Each group draws once past the end, so the last one to do that is alone.
      if (is_leader && ticket == total + get_num_groups(0) - 1) state->counts = 0;
      return;
    }
    while (kFirstSlots[call + 1] - base <= ticket) ++call;
    const int earlier = kFirstSlots[call] - base;
    const int slots = kFirstSlots[call + 1] - base - earlier;

    if (is_leader) wait_until_done(state, counts, earlier);
    barrier(CLK_GLOBAL_MEM_FENCE);
    run_call(BUFFERS, call, ticket - earlier, slots, scratch);
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}
