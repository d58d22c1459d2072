// Marks for code that is compiled for the GPU as well as the CPU.
#pragma once

// Forced inlining also keeps one instruction set's copy of a function from being linked into another's code.
#ifdef __CUDACC__
#define LANTERN_INLINE __host__ __device__ __forceinline__
#define LANTERN_OUTLINE inline __host__ __device__ __noinline__
#define LANTERN_INLINE_LAMBDA
#define LANTERN_UNROLL _Pragma("unroll")
#define LANTERN_NO_UNROLL _Pragma("unroll 1")
#define LANTERN_PIPELINE _Pragma("unroll 8")  // a loop whose loads should be in flight together
#else
#define LANTERN_INLINE inline __attribute__((always_inline))
#define LANTERN_OUTLINE static inline
#define LANTERN_INLINE_LAMBDA __attribute__((always_inline))
#define LANTERN_UNROLL _Pragma("GCC unroll 8")
#define LANTERN_NO_UNROLL
#define LANTERN_PIPELINE
#endif
