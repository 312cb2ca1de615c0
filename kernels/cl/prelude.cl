// The start of every program.
//
// OpenCL C has no templates, so the other files in this folder stand in for them. Each is written against the macros
// that its first comment lists. kernels/source.cpp defines those, pastes the file, and gives the functions and types
// that it declares a suffix, so that one program can hold many instances.
//
// Index       the type of an offset
// ON_CPU      whether the kernels are of the cpu class
// TAKES_X86   whether they are, and the driver takes x86 assembly and builtins

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
// For `run_tile`. A CPU's compiler optimises a function once more in each that it is inlined into.
#if ON_CPU
#define BODY OUTLINE
#else
#define BODY INLINE
#endif
// The loop's bounds must be constants in its own function: compilers may unroll before they inline.
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
// For local memory that is read before a barrier and overwritten behind it. PoCL 7.1 would repeat the load there,
// instead of keeping its value.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define READ_ONCE volatile
#else
#define READ_ONCE
#endif
#define CEIL_DIV(value, divisor) (((value) + (divisor)-1) / (divisor))

// Shares `count` slots out among a work-group. `turn` is a constant, and so can index an array in registers.
#define FOR_EACH_SLOT(turn, slot, count) \
  FOR_EACH_TURN(turn, slot, CEIL_DIV(count, GROUP_SIZE)) if ((count) % GROUP_SIZE == 0 || slot < (count))
#define FOR_EACH_TURN(turn, slot, turns) \
  UNROLL for (int turn = 0, slot = LOCAL_ID; turn < turns; ++turn, slot += GROUP_SIZE)
#define FOR_EACH_PAIR(i, rows, j, columns) \
  UNROLL for (int i = 0; i < rows; ++i) UNROLL for (int j = 0; j < columns; ++j)

// An index is never negative where it is divided, and unsigned division by a constant is the shorter code.
#define DIV(index, divisor) ((Index)((uint)(index) / (uint)(divisor)))
#define MOD(index, divisor) ((Index)((uint)(index) % (uint)(divisor)))

// A vector of one lane is a scalar.
#define CONVERT_SCALAR(Type, value) ((Type)(value))
#ifdef __clang__
// One instruction, where some drivers' convert_* functions work lane by lane.
#define CONVERT_VECTOR(Type, value) __builtin_convertvector(value, Type)
#else
#define CONVERT_VECTOR(Type, value) JOIN(convert_, Type)(value)
#endif
#if ON_CPU && defined(__clang__) && !defined(__NV_CL_C_VERSION) && !defined(__NVPTX__)
// Into the second-level cache. Unlike OpenCL's own function, this one takes any address. GPUs' compilers may lack it.
#define PREFETCH(address) __builtin_prefetch((const void*)(size_t)(address), 0, 2)
#else
#define PREFETCH(address)
#endif
#if TAKES_X86 && defined(__AVX512F__)
#define HAS_AVX512 1
#else
#define HAS_AVX512 0
#endif
// Of a vector that a comparison gave. PoCL's `all` tests lane after lane.
#if TAKES_X86 && __clang_major__ >= 15
#define ALL_LANES(mask) (__builtin_reduce_and(mask) != 0)
#else
#define ALL_LANES(mask) all(mask)
#endif
#define AS(Type, value) JOIN(as_, Type)(value)
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define JOIN_TOKENS(a, b) a##b

#define LANES_1 0
#define LANES_2 ((int2)(0, 1))
#define LANES_4 ((int4)(0, 1, 2, 3))
#define LANES_8 ((int8)(0, 1, 2, 3, 4, 5, 6, 7))
#define LANES_16 ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
