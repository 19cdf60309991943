// A few bytes are not worth a layout in which llc merges fewer accesses, so the frame is LLVM's.
// RUN: clang-22 -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -fuse-cuid=none -O3 -S -emit-llvm %s -o %t.ll
// RUN: shape() { llc-22 -mcpu=gfx90a | grep -oE '^\sds_\w+|offset[01]?:[0-9]+|group_segment_fixed_size [0-9]+' | sort; } && \
// RUN: eqopt %t.ll -o %t.out.ll && cmp <(shape < %t.ll) <(shape < %t.out.ll)
// RUN: printf 'format = 1\n[lds]\nleast-saving = 0\n' > %t.toml && eqopt %t.ll --cost %t.toml -S | FileCheck %s --check-prefix=TIGHT
// TIGHT: @sums.frame = {{.*}} [52 x i8]

// The call that reserves the frame does not cost the kernel its scalar load.
// RUN: llc-22 -mcpu=gfx90a < %t.out.ll | not grep global_load
#define SHARED __attribute__((shared))
#define BARRIER() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))

extern "C" __attribute__((global)) void sums(const int *in, int *out) {
  SHARED int odd[9], d, b, c, a, early;
  int x = __builtin_amdgcn_workitem_id_x(), first = in[0];
  if (x < 9) odd[x] = x;
  if (!x) early = first;
  BARRIER();
  int seen = early;
  BARRIER();
  if (!x) a = seen, b = seen * 3, c = seen * 5, d = seen * 7;
  BARRIER();
  out[x] = (a ^ b) + (c ^ d) + odd[x % 9];
}
