// What comes before the bodies in a program with a chain (see nvidia_chain.cl): how they wait.
//
// A chain's work-group runs each body in teams, side by side. A team has the size that the body asked for as its
// work-group, so the body's barriers become hardware barriers for that team alone. Barrier 0 is the whole group's.

#define TEAM_BARRIER(size) \
  __asm__ volatile("bar.sync %0, %1;" ::"r"(1 + (int)get_local_id(0) / (size)), "n"(size) : "memory")
#define CHAIN_BARRIER() __asm__ volatile("bar.sync 0;" ::: "memory")
// The last warp keeps the counts, since its team is the first to be idle.
#define IS_LEADING_WARP (team_in_chain(32) == CHAIN_GROUP_SIZE / 32 - 1)
#define IS_LEADER (get_local_id(0) == CHAIN_GROUP_SIZE - 1)
// Seconds' worth. Past it the results are wrong, and the host runs again with a launch for each call.
#define MOST_POLLS (1 << 22)

/// `get_local_id(0)`, in a form that the compiler cannot move. It would otherwise work out the indices of every body
/// ahead of the chain's loop, and run out of registers.
INLINE uint place_in_chain_group() {
  uint place;
  __asm__ volatile("mov.u32 %0, %%tid.x;" : "=r"(place));
  return place % CHAIN_GROUP_SIZE;
}

INLINE int team_in_chain(int size) {
  return size == CHAIN_GROUP_SIZE ? 0
         : size % 32 == 0         ? warp_wide(place_in_chain_group() / size)
                                  : place_in_chain_group() / size;
}

/// It is all zeros between launches.
typedef struct {
  volatile int drawn;
  uint groups_gone;
  volatile uint timed_out;
  uint padding[29];
  int done;  // in a cache line of its own, since every group polls it
} ChainState;

/// What stands between a slot and the results of the earlier calls.
typedef struct {
  __global ChainState* state;
  int earlier_slots;
  bool is_open;
  int next_ticket;
} Gate;

INLINE void wait_until_done(__global ChainState* state, int slots) {
  int done = 0;
  for (int polls = 0; done < slots; ++polls) {
    if (polls == MOST_POLLS || (polls % 256 == 255 && warp_wide(state->timed_out))) {
      state->timed_out = 1;
      return;
    }
    __asm__ volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(done) : "l"(&state->done) : "memory");
    done = warp_wide(done);
  }
}

/// Every work-item of the group calls it at least once for each slot. The next slot is drawn no sooner than here, when
/// each other slot of this call is already in another group's hands.
INLINE void pass_gate(Gate* gate) {
  if (gate->is_open) return;
  gate->is_open = true;
  if (IS_LEADING_WARP) wait_until_done(gate->state, gate->earlier_slots);
  CHAIN_BARRIER();
  if (IS_LEADER) gate->next_ticket = atomic_inc(&gate->state->drawn);
}
