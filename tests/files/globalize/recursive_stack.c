// No launch can derive the stack that a recursion needs, so its array stays with the runtime.
// For NVPTX, LLVM alone moves it to the stack; eqopt does not.

// RUN: echo '--offload-arch=gfx90a' > %t.flags
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -Xclang -disable-llvm-passes -o %t.raw.ll
// RUN: eqopt %t.raw.ll --prepare -S | tee %t.ll | opt-22 -O3 -S -o %t.command.ll
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -fpass-plugin=%P -o %t.plugin.ll
// RUN: for made in %t.{command,plugin}.ll; do llc-22 -o /dev/null $made && FileCheck %s --implicit-check-not='alloca [8192' < $made || exit; done

// RUN: echo '--offload-arch=sm_90 --cuda-feature=+ptx80' > %t.flags
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -Xclang -disable-llvm-passes -o %t.raw.ll
// RUN: eqopt %t.raw.ll --prepare -S | tee %t.ll | opt-22 -O3 -S -o %t.command.ll
// RUN: clang-22 @%S/Inputs/device.flags @%t.flags %s -fpass-plugin=%P -o %t.plugin.ll
// RUN: for made in %t.{command,plugin}.ll; do assemble-ptx $made || exit; done
// RUN: FileCheck %s --implicit-check-not='alloca [8192' < %t.ll

// CHECK: call {{.*}}@__kmpc_alloc_shared(i64 8192)

#pragma omp declare target
static float descend(int depth, int j) {
  float table[2048], *rows[2] = {table, table + 1024};
  for (int k = 0; k < 1024; k++) rows[k & 1][k] = k * depth;
  float below = depth ? descend(depth - 1, j) : 0;
  return rows[depth & 1][j] + below;
}
#pragma omp end declare target
void run(float *out, int n) {
#pragma omp target teams distribute parallel for map(from : out[:n])
  for (int i = 0; i < n; i++) out[i] = descend(n, i);
}
