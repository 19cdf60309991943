// The arrays stay apart. Launched as 64 x 4, the loop never rewrites ledger[192..255], which it reads. All stores are
// atomic, so nothing races. With a required shape of 256 x 1 they may share.
// RUN: hip() { clang-22 -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -fuse-cuid=none -O3 -S %s -o - "$@"; } && \
// RUN: hip -emit-llvm > %t.ll && eqopt %t.ll | llc-22 -mcpu=gfx90a > %t.command.s && hip -fpass-plugin=%P > %t.plugin.s
// RUN: FileCheck %s < %t.command.s && FileCheck %s < %t.plugin.s
// CHECK: .amdhsa_group_segment_fixed_size 2048
// RUN: sed -E '/^define/s/ \{$/ !reqd_work_group_size !{i32 256, i32 1, i32 1} {/' %t.ll | eqopt - | llc-22 -mcpu=gfx90a \
// RUN:   | grep '.amdhsa_group_segment_fixed_size 1024'
#define KERNEL extern "C" __attribute__((global))
#define SHARED __attribute__((shared))
#define BARRIER() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define PUT(cell, value) __hip_atomic_store(&(cell), value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP)

KERNEL __attribute__((amdgpu_flat_work_group_size(256, 256)))
void settle_64x4(const unsigned *in, unsigned *out, unsigned rounds) {
  SHARED unsigned ledger[256], spare[256];
  unsigned x = __builtin_amdgcn_workitem_id_x(), sum = 0;
  PUT(ledger[255 - x], in[x]);
  BARRIER();
  for (unsigned round = 0; round < rounds; round++) {
    PUT(ledger[x], round + x);
    BARRIER();
    sum += ledger[255 - x];
    BARRIER();
    PUT(spare[255 - x], sum);
    BARRIER();
    sum += spare[255 - (x ^ 1)];
    BARRIER();
  }
  PUT(out[x], sum);
}
