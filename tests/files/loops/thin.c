// The original runs for the shapes that the new code does not suit, however many instances they have.
// The program is made to stop once it enters the new code.
// RUN: clang -O3 -Xclang -disable-llvm-passes -c -emit-llvm %s -o raw.bc
// RUN: eqopt raw.bc --prepare -S | sed '/^nest.fast:/a call void @exit(i32 3)' > out.ll && clang -w out.ll -o program
// RUN: ./program 200 512 1 && ./program 200 512 3 && ./program 1 512 512 && ./program 4 512 512 && ./program 7 7 7
// RUN: ./program 100 100 100; test $? = 3

#include <stdlib.h>

void product(int m, int n, int depth, float *total, const float *left, const float *right) {
  for (int r = 0; r < m; r++)
    for (int d = 0; d < depth; d++)
      for (int c = 0; c < n; c++)
        total[r * n + c] += left[r * depth + d] * right[d * n + c];
}

int main(int argc, char **argv) {
  static float total[512 * 512], left[512 * 512], right[512 * 512];
  product(atoi(argv[1]), atoi(argv[2]), atoi(argv[3]), total, left, right);
  exit(0);
}
