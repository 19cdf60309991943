// The new function is entered as often as the nest was, and its loops are as hot.
// RUN: clang -O1 -fprofile-instr-generate %s -o train && LLVM_PROFILE_FILE=counts.profraw ./train
// RUN: llvm-profdata merge counts.profraw -o counts.profdata
// RUN: %S/Inputs/each-way %P %s -fprofile-instr-use=counts.profdata -S -emit-llvm
// RUN: FileCheck %s < command && FileCheck %s < plugin
// RUN: opt -passes='print<block-freq>' -disable-output out.ll 2>&1 | FileCheck %s --check-prefix=BLOCKS

// CHECK: define {{.*}}@add.nest({{.*}} !prof ![[ENTRIES:[0-9]+]]
// CHECK: ![[ENTRIES]] = !{!"function_entry_count", i64 3}

// BLOCKS-LABEL: block-frequency-info: add.nest
// BLOCKS: count = {{[1-5][0-9]{6}$}}

int cells[1000 * 1000];

static int *at(int *cells, long n, long row, long column) { return &cells[row * n + column]; }

__attribute__((noinline)) void add(long n, int *cells) {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      *at(cells, n, row, column) += 1;
}

int main(int argc, char **argv) {
  for (int round = 0; round < 3; round++)
    add(999 + argc, cells);
}
