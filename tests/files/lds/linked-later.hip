// Neither half of a program that is linked later is lowered, so `kept` and `swap` stay apart.
// RUN: hip() { clang-22 -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -fuse-cuid=random -fgpu-rdc -O3 -S -emit-llvm "$@"; } && \
// RUN: hip %s -o %t.a.ll && hip %s -DLIBRARY -o %t.b.ll && sed 's/__attribute__((noinline))//' %s | hip - -DLIBRARY -o %t.c.ll && \
// RUN: hip %s -fpass-plugin=%P -o %t.a.plugin.ll && hip %s -DLIBRARY -fpass-plugin=%P -o %t.b.plugin.ll
// RUN: for half in a b c; do eqopt %t.$half.ll -o %t.$half.out.ll --report %t.$half.json || exit; done
// RUN: grep 'left alone: code linked later may define `mirror`' %t.a.json
// RUN: grep 'left alone: `mirror` names' %t.b.json && grep 'left alone: `mirror` names' %t.c.json
// RUN: for pair in a.out:b.out a.out:c.out a.out:b a:b.out a.plugin:b.plugin; do \
// RUN:   llvm-link-22 %t.${pair%%:*}.ll %t.${pair#*:}.ll | llc-22 -mcpu=gfx90a | FileCheck %s --implicit-check-not=s_trap || exit; done
// CHECK: .amdhsa_kernel client
// CHECK-NEXT: .amdhsa_group_segment_fixed_size 2048
#define KERNEL extern "C" __attribute__((global))
#define SHARED __attribute__((shared))
#define BARRIER() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
                   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define DEVICE extern "C" __attribute__((device))
DEVICE unsigned mirror(unsigned value);

#ifdef LIBRARY
DEVICE __attribute__((noinline)) unsigned mirror(unsigned value) {
  SHARED unsigned swap[256];
  unsigned x = __builtin_amdgcn_workitem_id_x();
  swap[x] = value;
  BARRIER();
  return swap[255 - x];
}
KERNEL void mirror_only(const unsigned *in, unsigned *out, unsigned n) {
  out[__builtin_amdgcn_workitem_id_x()] = mirror(in[__builtin_amdgcn_workitem_id_x()]);
}
#else
KERNEL void client(const unsigned *in, unsigned *out, unsigned n) {
  SHARED unsigned kept[256];
  unsigned x = __builtin_amdgcn_workitem_id_x();
  kept[x] = in[x];
  BARRIER();
  unsigned other = mirror(x * n);
  out[x] = other + kept[x ^ 1];
}
#endif
