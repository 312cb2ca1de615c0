// The one entry point of a CPU program. Work-groups share out each call's tiles and never wait for each other, so
// several calls need a single work-group. Calls are rows of a table: as code, they would take far longer to build.
//
// BUFFER_PARAMETERS, BUFFER_STARTS   a buffer and a byte offset for each of the plan's buffers, and their sums
// kCalls[call]                       a Call; one more follows the last
// kAddresses[operand]                an Address
// AnyOperands                        a union of every body's Operands with `addresses`, an array as long as the longest
// run_body(body, operands, tile)

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void dispatch(BUFFER_PARAMETERS, int first, int end) {
  __global char* const buffers[] = {BUFFER_STARTS};
  NO_UNROLL for (__constant Call* call = kCalls + first; call < kCalls + end; ++call) {
    AnyOperands operands;
    NO_UNROLL for (int operand = call->first_operand; operand < call[1].first_operand; ++operand) {
      const Address address = kAddresses[operand];
      operands.addresses[operand - call->first_operand] = buffers[address.buffer] + address.offset;
    }
    NO_UNROLL for (int tile = get_group_id(0); tile < call->tiles; tile += get_num_groups(0)) {
      run_body(call->body, &operands, tile);
    }
  }
}
