// The PTX instructions under the matrix loop and attention. They take addresses in local memory as integers. It
// follows nvidia_layout.cl.
//
// USES_WGMMA   whether four warps multiply together and in the background (sm_90a), or each on its own (sm_80)
// SM_90A       starts an instruction that the driver's first pass must not see (kernels/nvidia/ptx.h)
// REGISTER     the constraint of a sum that an instruction reads and writes

INLINE uint local_address(__local const void* pointer) {
  return (uint)(ulong)pointer;
}

/// Starts to copy the first `bytes` of a piece, and fills it up with zeros. It goes past the first-level cache.
INLINE void start_copy(uint target, __global const void* source, int bytes) {
  __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source), "r"(bytes));
}

/// The same for a `size` of 4 or 8 bytes, which must go through that cache.
#define START_SHORT_COPY(target, source, size, bytes) \
  __asm__ volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(target), "l"(source), "n"(size), "r"(bytes))

/// Starts to copy a whole piece to `offset` bytes behind `target`, and lets the second-level cache drop it first.
INLINE void start_passing_copy(uint target, int offset, __global const void* source) {
  ulong policy;
  __asm__("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  // The mask changes no address. It keeps NVIDIA's assembler (13.0) from adding a part of `target` in the instruction
  // itself, which together with a policy makes an illegal one.
  __asm__ volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"((target & 0xffffff) + offset),
                   "l"(source), "l"(policy));
}

/// Closes a batch of copies.
INLINE void commit_copies() {
  __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

#define WAIT_FOR_COPIES(batches_left) __asm__ volatile("cp.async.wait_group %0;" ::"n"(batches_left) : "memory")

INLINE void store_piece(uint target, uint4 piece) {
  __asm__ volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(target), "r"(piece.x), "r"(piece.y), "r"(piece.z),
                   "r"(piece.w));
}

/// Each 8 lanes of a warp name 8 pieces. Lane 4g + q gets word q of piece g, from each of the four sets.
INLINE uint4 load_fragment(uint source) {
  uint x, y, z, w;
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                   : "r"(source));
  return (uint4)(x, y, z, w);
}

#if USES_WGMMA
#define WGMMA_CONTROL(instruction) __asm__ volatile(SM_90A instruction ::: "memory")

/// Names lines from `address` on: 8 of them every 1,024 bytes, with the 128-byte swizzle. In a transposed operand, each
/// line goes on in the next plane.
INLINE ulong descriptor(uint address) {
  return as_ulong((uint2)((address & 0x3ffff) >> 4 | PLANE_BYTES >> 4 << 16, 1024 >> 4 | 1 << 30));
}
#else
#define WGMMA_CONTROL(instruction)
#endif

// `wgmma` has a view of its own of local memory and of registers, which these bring up to date.
#define PUBLISH_LOCAL_MEMORY() WGMMA_CONTROL("fence.proxy.async.shared::cta;")
#define PUBLISH_REGISTERS() WGMMA_CONTROL("wgmma.fence.sync.aligned;")
#define COMMIT_PRODUCTS() WGMMA_CONTROL("wgmma.commit_group.sync.aligned;")
#define WAIT_FOR_PRODUCTS(batches_left) WGMMA_CONTROL("wgmma.wait_group.sync.aligned " #batches_left ";")

/// Keeps the compiler from moving a use of `sum` across the instructions above.
#define PIN(sum) __asm__ volatile("" : REGISTER(sum)::"memory")

/// Waits until the whole group has all the chunks that were asked for, except for the last `on_their_way`.
#define WAIT_FOR_CHUNKS(on_their_way) \
  do {                                \
    WAIT_FOR_COPIES(on_their_way);    \
    PUBLISH_LOCAL_MEMORY();           \
    barrier(CLK_LOCAL_MEM_FENCE);     \
  } while (false)
