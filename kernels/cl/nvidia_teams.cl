// What comes before the bodies in a program with a chain (see nvidia_chain.cl).
//
// A chain's work-group runs each body in teams, side by side. A team has the size that the body asked for as its
// work-group, so the body's barriers become hardware barriers for that team alone. Barrier 0 is the whole group's.

#define TEAM_BARRIER(size) \
  __asm__ volatile("bar.sync %0, %1;" ::"r"(1 + (int)get_local_id(0) / (size)), "n"(size) : "memory")
