// Two arrays with one index share ds_read2 and ds_write2 instructions, as under llc alone.
// RUN: hip() { clang-22 -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -fuse-cuid=none -O3 -S %s -o - "$@"; } && \
// RUN: hip -emit-llvm > %t.ll && eqopt %t.ll | llc-22 -mcpu=gfx90a > %t.command.s && hip -fpass-plugin=%P > %t.plugin.s
// RUN: for way in command plugin; do test $(grep -c '^\sds_' %t.$way.s) -le 28 || exit; done
// RUN: FileCheck %s < %t.command.s && FileCheck %s < %t.plugin.s
// CHECK: ; NumVgprs: {{[1-6]$}}
#define KERNEL extern "C" __attribute__((global))
#define SHARED __attribute__((shared))
#define BARRIER() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))

KERNEL void extremes(const float *in, float *out, unsigned n) {
  SHARED float low[256], high[256];
  unsigned x = __builtin_amdgcn_workitem_id_x();
  low[x] = in[x], high[x] = in[x + n];
#pragma unroll
  for (unsigned half = 128; half; half /= 2) {
    BARRIER();
    if (x < half) {
      low[x] = __builtin_fminf(low[x], low[x + half]);
      high[x] = __builtin_fmaxf(high[x], high[x + half]);
    }
  }
  if (!x) out[0] = high[0] - low[0];
}
