// The one entry point of a CPU program. Work-groups share out each call's tiles and never wait for each other, so
// several calls need a single work-group.
//
// BUFFER_PARAMETERS, BUFFERS   a buffer and a byte offset for each of the plan's buffers
// run_call(BUFFERS, call, slot, slots, scratch)   runs every `slots`-th tile of a call, from `slot` on

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void dispatch(BUFFER_PARAMETERS, int first, int end) {
  for (int call = first; call < end; ++call) run_call(BUFFERS, call, get_group_id(0), get_num_groups(0), 0);
}
