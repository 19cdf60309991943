// Each of three frames is within `stack-limit`, but on AMDGPU a thread has no room for them all.

// RUN: echo '--offload-arch=gfx90a -fopenmp-extensions' > %t.flags
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -Xclang -disable-llvm-passes -o %t.raw.ll
// RUN: eqopt %t.raw.ll --prepare | opt-22 -O3 -S -o %t.command.ll
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -fpass-plugin=%P -o %t.plugin.ll
// RUN: for made in %t.{command,plugin}.ll; do llc-22 -o /dev/null $made && FileCheck %s  < $made || exit; done

// RUN: echo '--offload-arch=sm_90 --cuda-feature=+ptx80 -fopenmp-extensions' > %t.flags
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -Xclang -disable-llvm-passes -o %t.raw.ll
// RUN: eqopt %t.raw.ll --prepare | opt-22 -O3 -S -o %t.command.ll
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -fpass-plugin=%P -o %t.plugin.ll
// RUN: for made in %t.{command,plugin}.ll; do assemble-ptx $made && FileCheck %s  < $made || exit; done

// CHECK: alloca [60000 x i8]

#pragma omp declare target
#define STAGE(name, next)                                          \
  __attribute__((noinline)) static float name(int i, int j) {      \
    float table[15000], *rows[2] = {table, table + 7500};          \
    for (int k = 0; k < 7500; k++) rows[k & 1][k] = k * i + next;  \
    return rows[i & 1][j];                                         \
  }
STAGE(inner, 1) STAGE(middle, inner(k, j)) STAGE(outer, middle(k, j))
#pragma omp end declare target
void run(float *out, int n) {
#pragma omp target teams ompx_bare num_teams(1) thread_limit(64) map(from : out[:1])
  out[0] = outer(n, n);
}
