// The thread that makes a task runs it, so the locals that it is handed need no allocation and no shared memory.

// RUN: echo '--offload-arch=gfx90a' > %t.flags
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -Xclang -disable-llvm-passes -o %t.raw.ll
// RUN: eqopt %t.raw.ll --prepare | opt-22 -O3 -S -o %t.command.ll
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -fpass-plugin=%P -o %t.plugin.ll
// RUN: for made in %t.{command,plugin}.ll; do llc-22 -o /dev/null $made && FileCheck %s \
// RUN:   --implicit-check-not=__kmpc_alloc_shared --implicit-check-not='addrspace(3) global' < $made || exit; done

// RUN: echo '--offload-arch=sm_90 --cuda-feature=+ptx80' > %t.flags
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -Xclang -disable-llvm-passes -o %t.raw.ll
// RUN: eqopt %t.raw.ll --prepare | opt-22 -O3 -S -o %t.command.ll
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -fpass-plugin=%P -o %t.plugin.ll
// RUN: for made in %t.{command,plugin}.ll; do assemble-ptx $made && FileCheck %s \
// RUN:   --implicit-check-not=__kmpc_alloc_shared --implicit-check-not='addrspace(3) global' < $made || exit; done

// CHECK: data_transfer{{.*}} addrspace(3) global

int count_odd(const int *values, int n) {
  int odd = 0;
#pragma omp target map(to: values[:n]) map(tofrom: odd)
#pragma omp parallel reduction(task, +: odd)
#pragma omp for
  for (int k = 0; k < n; k++) {
#pragma omp task in_reduction(+: odd)
    odd += values[k] & 1;
  }
  return odd;
}
