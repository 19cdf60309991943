// The scalar rules keep the constant distance between two rows in sight, so llc pairs the reads as it does alone.
// RUN: hip() { clang-22 -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -fuse-cuid=none -O3 -S %s -o - "$@"; } && \
// RUN: hip -emit-llvm > %t.ll && eqopt %t.ll | llc-22 -mcpu=gfx90a > %t.command.s && hip -fpass-plugin=%P > %t.plugin.s
// RUN: for way in command plugin; do test $(grep -c '^\sds_' %t.$way.s) -le 10 || exit; done
#define KERNEL extern "C" __attribute__((global))
#define SHARED __attribute__((shared))
#define BARRIER() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))

KERNEL void fold_rows(const float *in, float *out, unsigned n) {
  SHARED float grid[16 * 16];
  int x = __builtin_amdgcn_workitem_id_x(), y = __builtin_amdgcn_workitem_id_y();
  grid[y * 16 + x] = in[y * n + x];
#pragma unroll
  for (int gap = 1; gap < 16; gap *= 2) {
    BARRIER();
    if (y % (2 * gap) == 0) grid[y * 16 + x] += grid[(y + gap) * 16 + x];
  }
  if (!y) out[x] = grid[x];
}
