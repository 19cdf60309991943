// The new function joins its function's comdat, unless LLVM may copy the call of it out of that group: the linker
// may keep another file's group, which lacks it.
// RUN: clang -O3 -DFIRST -c %s -o first.o
// RUN: %S/Inputs/each-way %P %s -c -mllvm -inline-threshold=5000
// RUN: FileCheck %s < out.ll
// RUN: for way in command plugin; do llvm-nm $way | grep -c '\.nest' | grep -x 2 && clang first.o $way -o program && \
// RUN:   ./program || exit; done

// CHECK-DAG: define internal {{.*}}@_Z5applylPi.nest({{.*}}) #{{[0-9]+}} {
// CHECK-DAG: define internal {{.*}}@_Z5apartlPi.nest({{.*}} comdat($_Z5apartlPi)

#define NEST                                  \
  for (long column = 0; column < n; column++) \
    for (long row = 0; row < n; row++)        \
      cells[row * n + column] += 1;

inline void apply(long n, int *cells) { NEST }
__attribute__((noinline)) inline void apart(long n, int *cells) { NEST }

#ifdef FIRST
void (*first[])(long, int *) = {apply, apart};
#else
void (*second)(long, int *) = apply;
int cells[256 * 256];

int main(int argc, char **) {
  apply(255 + argc, cells);
  apart(255 + argc, cells);
  return cells[256 * 256 - 1] != 2;
}
#endif
