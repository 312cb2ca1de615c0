// The one entry point of a CPU program. Work-groups never wait for each other. They share out the tiles of one call, or
// a single one runs several, or each takes its own run of calls on bands. Calls are rows of a table: as code, they
// would take far longer to build.
//
// BUFFER_PARAMETERS, BUFFER_STARTS   a buffer and a byte offset for each of the plan's buffers, and their sums
// kCalls[call]                       a Call; one more follows the last
// kAddresses[operand]                an Address
// AnyOperands                        a union of every body's Operands with `addresses`, an array as long as the longest
// run_body(body, operands, tile), run_band(body, operands, first_row, end_row)
// CORES                              the most work-groups of a launch in bands
// BAND_CLAIMS                        the address of Claims, which are zeros at first

typedef struct {
  int is_taken;
  uint thread;
} Claim;

typedef struct {
  int count;
  Claim runs[CORES];
} Claims;

/// Takes one of the launch's runs of bands for this work-group, if it can the one that its thread had last: the same
/// part of the picture is then still in that core's cache. The driver hands work-groups to whichever thread wakes
/// first.
INLINE int claim_run(volatile __global Claims* claims) {
  const int runs = get_num_groups(0);
  int run = 0;
  // Each thread has a stack of its own.
  const uint thread = (size_t)&run >> 12;
  while (run < runs && (claims->runs[run].thread != thread || atomic_xchg(&claims->runs[run].is_taken, 1))) ++run;
  // There are as many runs as work-groups, so one is left.
  if (run == runs) {
    for (run = runs - 1; atomic_xchg(&claims->runs[run].is_taken, 1);) --run;
    claims->runs[run].thread = thread;
  }
  if (atomic_inc(&claims->count) == runs - 1) {
    for (int other = 0; other < runs; ++other) claims->runs[other].is_taken = 0;
    claims->count = 0;
  }
  return run;
}

// Without the hint, Intel's runtime also builds a copy that is vectorised across work-items, which takes minutes.
__kernel __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float4))) void dispatch(BUFFER_PARAMETERS,
                                                                                             int first, int end) {
  __global char* const buffers[] = {BUFFER_STARTS};
  const bool has_bands = kCalls[first].end_row > 0;
  if (has_bands) {
    const int share = (end - first) / get_num_groups(0);
    first += claim_run((__global Claims*)(BAND_CLAIMS)) * share;
    end = first + share;
  }
  NO_UNROLL for (__constant Call* call = kCalls + first; call < kCalls + end; ++call) {
    AnyOperands operands;
    NO_UNROLL for (int operand = call->first_operand; operand < call[1].first_operand; ++operand) {
      const Address address = kAddresses[operand];
      operands.addresses[operand - call->first_operand] = buffers[address.buffer] + address.offset;
    }
    if (has_bands) {
      run_band(call->body, &operands, call->first_row, call->end_row);
      continue;
    }
    NO_UNROLL for (int tile = get_group_id(0); tile < call->tiles; tile += get_num_groups(0)) {
      run_body(call->body, &operands, tile);
    }
  }
}
