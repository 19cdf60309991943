// Nests that another order would only slow down keep theirs, and so do the loops inside them.
// RUN: clang -O3 --target=x86_64-linux-gnu -march=x86-64-v3 -Xclang -disable-llvm-passes -c -emit-llvm %s -o raw.bc
// RUN: eqopt raw.bc --prepare --rules loops -o /dev/null --report report.json
// RUN: jq -r '.rounds[0].notes[] | .function + ": " + .message' report.json \
// RUN:   | FileCheck %s --implicit-check-not=rescheduled

// CHECK: fields: loop left alone: no order could be much faster than its own
void fields(int n, double change[][35][35][5], double state[][35][35][5]) {
  for (int z = 2; z < n - 2; z++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        for (int f = 0; f < 5; f++)
          change[z][y][x][f] += state[z - 2][y][x][f] + state[z + 2][y][x][f] - 3 * state[z][y][x][f];
}

// CHECK: blocked: loop left alone
void blocked(int rows, int depth, float *out, const float *left, const float *right) {
  const int strip = 8;
  for (int r = 0; r < rows; r += strip) {
    float sums[strip];
    for (int s = 0; s < strip; s++)
      sums[s] = 0;
    for (int d = 0; d < depth; d++)
      for (int s = 0; s < strip; s++)
        sums[s] += left[(r + s) * depth + d] * right[d];
    for (int s = 0; s < strip; s++)
      out[r + s] = sums[s];
  }
}

// CHECK: strided: loop left alone: LLVM vectorizes it for a stride of one
void strided(int n, int step, double *y, const double *x, const double *a) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      y[i * step] += x[j] * a[j * n + i];
}

// CHECK: tiny: loop left alone: it is too small
void tiny(char *p) {
  for (int column = 0; column < 12; column++)
    for (int row = 0; row < 12; row++)
      p[column + row * 80] = 0;
}
