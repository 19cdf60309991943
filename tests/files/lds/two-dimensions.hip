// The arrays stay apart. Launched as 8 x 8, a round rewrites only kept[0..8), and kept[56..64) must stay 7.
// RUN: hip() { clang-22 -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -fuse-cuid=none -O1 -S %s -o - "$@"; } && \
// RUN: hip -emit-llvm > %t.ll && eqopt %t.ll | llc-22 -mcpu=gfx90a > %t.command.s && hip -fpass-plugin=%P > %t.plugin.s
// RUN: FileCheck %s < %t.command.s && FileCheck %s < %t.plugin.s
// CHECK: .amdhsa_group_segment_fixed_size 512
#define SYNC() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define PUT(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
extern "C" __attribute__((global, amdgpu_flat_work_group_size(64, 64))) void k_8x8(const int *in, int *out, int n) {
  __attribute__((shared)) int kept[64], other[64];
  unsigned x = __builtin_amdgcn_workitem_id_x();
  for (int i = 0; i < 64; i++) PUT(kept[i], 7);
  SYNC();
  for (int round = 0; round < n; round++) {
    PUT(kept[x], round);
    SYNC();
    int seen = kept[63 - x];
    SYNC();
    PUT(other[63 - x], seen + 1);
    SYNC();
    PUT(out[round * 64 + x], other[63 - x]);
    SYNC();
  }
}
