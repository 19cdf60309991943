// A debugger finds a function's static locals in it, and the new function has its place in the source.
// RUN: %S/Inputs/each-way %P %s -g -c
// RUN: for way in command plugin; do llvm-dwarfdump --verify $way && \
// RUN:   llvm-dwarfdump --name=add --show-children $way | FileCheck %s && \
// RUN:   llvm-dwarfdump --name=add.nest $way | FileCheck %s --check-prefix=NEST || exit; done

// CHECK: DW_TAG_subprogram
// CHECK-NEXT: DW_AT_low_pc
// CHECK-NOT: DW_TAG_subprogram
// CHECK: DW_AT_name ("calls")

// NEST: DW_AT_decl_line ([[#@LINE + 3]])

int total[64 * 64], term[64 * 64];
__attribute__((noinline)) int add(long n, int *total, const int *term) {
  static int calls = 41;
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      total[row * n + column] += term[row * n + column];
  return ++calls;
}
int main(int argc, char **argv) { return add(63 + argc, total, term) != 42; }
