// An edit in an SPMD kernel can make LLVM give another kernel that mode. So beside a generic kernel it is left alone.
// RUN: clang-22 @%S/Inputs/device.flags --offload-arch=gfx90a %s -Xclang -disable-llvm-passes -o alone.ll
// RUN: eqopt alone.ll --prepare --rules scalar -S -o - | FileCheck %s --check-prefix=ALONE
// RUN: clang-22 @%S/Inputs/device.flags --offload-arch=gfx90a %s -Xclang -disable-llvm-passes -o both.ll -DGENERIC
// RUN: eqopt both.ll --prepare --rules scalar -S -o - | FileCheck %s --check-prefix=BOTH
// ALONE: lshr i32 {{.*}}, 10
// BOTH: udiv i32 {{.*}}, 1024

void scale(unsigned *cells) {
#pragma omp target teams distribute parallel for map(cells[0:64])
  for (int i = 0; i < 64; i++) cells[i] /= 1024;
#ifdef GENERIC
#pragma omp target map(cells[0:64])
  cells[0]++;
#endif
}
