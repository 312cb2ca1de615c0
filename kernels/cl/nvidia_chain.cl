// Many layers in one launch. Each call is cut into slots, numbered through the whole chain. A work-group draws slots
// from a counter, and starts each once all slots of the earlier calls are done. The earliest slot that is not done is
// therefore always in the hands of a running group, however few groups the device runs at once.
//
// OpenCL promises neither progress nor visibility between work-groups. NVIDIA's hardware gives the first, and PTX's
// acquire and release the second.
//
// BUFFER_PARAMETERS     a buffer and an offset for each of the plan's buffers
// SHIFT_BUFFERS(bytes)  adds to each offset
// CASES                 for each `call`, passes the `gate` and runs its body. In a function of their own they would be
//                       optimised twice, which takes seconds
// DISPATCHER, ENTRY_PROLOGUE, CHAIN_SCRATCH
// kFirstSlots           the number of each call's first slot, and then the number of slots
// CHAIN_STATE           the address of a ChainState

/// The slot in hand holds every `slots`-th tile of its call, and `teams` teams of `size` work-items share those out.
#define FOR_EACH_TILE(tiles, teams, size)                                                                      \
  NO_UNROLL for (int team = team_in_chain(size), tile = slot + team * slots; team < (teams) && tile < (tiles); \
                 tile += (teams)*slots)

/// The last group to leave clears the counts for the next launch.
INLINE void leave_chain(__global ChainState* state) {
  uint gone;
  __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(gone)
                   : "l"(&state->groups_gone), "r"((uint)get_num_groups(0) - 1)
                   : "memory");
  if (gone == get_num_groups(0) - 1) state->drawn = state->done = 0;
}

__kernel __attribute__((reqd_work_group_size(CHAIN_GROUP_SIZE, 1, 1))) void DISPATCHER(BUFFER_PARAMETERS, int first,
                                                                                       int end) {
  __local uint4 scratch[CHAIN_SCRATCH] __attribute__((aligned(128)));
  __local int drawn;
  ENTRY_PROLOGUE
  __global ChainState* state = (__global ChainState*)(CHAIN_STATE);
  const int base = kFirstSlots[first];
  const int total = kFirstSlots[end] - base;

  if (IS_LEADER) drawn = atomic_inc(&state->drawn);
  CHAIN_BARRIER();
  int call = first;
  for (int ticket = warp_wide(drawn); ticket < total; ticket = warp_wide(drawn)) {
    while (kFirstSlots[call + 1] - base <= ticket) ++call;
    const int earlier = kFirstSlots[call] - base;
    const int slot = ticket - earlier;
    const int slots = kFirstSlots[call + 1] - base - earlier;
    Gate gate = {state, earlier, false, 0};
    // A zero that the compiler cannot see through keeps it from working out every address ahead of the loop.
    SHIFT_BUFFERS(ticket >> 31)
    switch (call) { CASES }
    pass_gate(&gate);
    if (IS_LEADER) drawn = gate.next_ticket;
    CHAIN_BARRIER();
    if (IS_LEADER) __asm__ volatile("red.release.gpu.global.add.s32 [%0], 1;" ::"l"(&state->done) : "memory");
  }
  if (IS_LEADER) leave_chain(state);
}
