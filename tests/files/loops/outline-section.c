// All the code of a function stays in its section.
// RUN: %S/Inputs/each-way %P %s -S -emit-llvm
// RUN: FileCheck %s < command && FileCheck %s < plugin

// CHECK: define {{.*}}@add({{.*}} section ".ramfunc"
// CHECK: define {{.*}}@add.nest({{.*}} section ".ramfunc"

__attribute__((section(".ramfunc"))) void add(long n, int *total, const int *term) {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      total[row * n + column] += term[row * n + column];
}
