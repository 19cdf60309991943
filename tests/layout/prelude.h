// What the random kernels use.
#include "gpu.h"
#define DEVICE __attribute__((device))
#define INLINE static __attribute__((device, always_inline))
#define CALLED __attribute__((device, noinline))
#ifdef __NVPTX__
#define EXACTLY(n) launch_bounds(n)
#else
#define EXACTLY(n) amdgpu_flat_work_group_size(n, n)
#endif
#define ADD(cell, value) __scoped_atomic_fetch_add(&(cell), value, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)

typedef unsigned char U8;
typedef unsigned short U16;
typedef unsigned long U64;
typedef U Pair __attribute__((ext_vector_type(2)));
typedef U Quad __attribute__((ext_vector_type(4)));
struct Triple { U a, b, c; };
struct Mixed { U a; U16 b; U8 c, d; };
// Views of memory that has another type.
template <class T> struct __attribute__((may_alias)) View { T value; };
template <class T> struct __attribute__((may_alias, packed)) Unaligned { T value; };

// Every byte of a cell depends on the seed, and every byte that is read changes the hash.
template <class T> INLINE T make(U seed) { return (T)(seed ^ seed >> 13); }
template <> DEVICE inline U64 make(U seed) { return (U64)~seed << 32 | seed * 3; }
template <> DEVICE inline Pair make(U seed) { return {seed, seed * 3}; }
template <> DEVICE inline Quad make(U seed) { return {seed, seed * 3, ~seed, seed + 9}; }
template <> DEVICE inline Triple make(U seed) { return {seed, seed * 3, ~seed}; }
template <> DEVICE inline Mixed make(U seed) { return {seed, U16(seed >> 3), U8(seed >> 9), U8(seed >> 17)}; }
template <class T> INLINE U mix(U hash, T cell) { return hash * 33 + (U)cell; }
INLINE U mix(U hash, U64 cell) { return mix(mix(hash, (U)cell), (U)(cell >> 32)); }
INLINE U mix(U hash, Pair cell) { return mix(mix(hash, cell.x), cell.y); }
INLINE U mix(U hash, Quad cell) { return mix(mix(hash, cell.xy), cell.zw); }
INLINE U mix(U hash, Triple cell) { return mix(mix(mix(hash, cell.a), cell.b), cell.c); }
INLINE U mix(U hash, Mixed cell) { return mix(mix(mix(mix(hash, cell.a), cell.b), cell.c), cell.d); }

// The first parameter decides which callers share a function.
template <int, class T> static CALLED U peek(const T *p, int i) { return mix(1, p[i]); }
template <int, class T> static CALLED void poke(T *p, int i, U seed) { p[i] = make<T>(seed); }
template <int, class T> static CALLED T *step(T *p, int i) { return p + i; }
template <int tag, class T> static CALLED U peek_deeper(T *p, int i) {
  return peek<tag>(step<tag>(p, i / 2), i - i / 2);
}
template <int tag, class T> static CALLED U peek_back(const T *p, int i) {
  return i < 64 ? mix(2, p[i]) : peek_back<tag>(p + 64, i - 64) * (U)i ^ 5;
}
template <int, class T> static CALLED T *either(bool first, T *a, T *b) { return first ? a : b; }
template <int, class T> CALLED U peek_exported(const T *p, int i) { return mix(3, p[i]); }
static CALLED void wait() { BARRIER(); }

__attribute__((device, weak, noinline)) void *leak(void *p) { return p; }
__attribute__((device, weak, noinline)) U peek_weak(const void *p, int i) { return ((const U8 *)p)[i]; }
static DEVICE void *volatile global_slots[1024];
extern SHARED __attribute__((aligned(16))) U8 pool[], pool_too[];
