// `--verify` runs each rescheduled nest beside the old one: with masks, panels, row tables, threads and `errno`.
// RUN: clang-22 --target=x86_64-linux-gnu -march=haswell -O2 -Xclang -disable-llvm-passes -c -emit-llvm %s -o in.bc
// RUN: eqopt in.bc --prepare --rules loops --parallel --verify -o out.bc --report report.json 2> hints
// RUN: grep -q 'verified the nests: 3 tested, 0 undecided, 0 refuted' hints
// RUN: clang-22 --target=i386-linux-gnu -march=haswell -O2 -Xclang -disable-llvm-passes -c -emit-llvm %s -o in.bc
// RUN: eqopt in.bc --prepare --rules loops --parallel --verify -o out.bc 2> hints
// RUN: grep -q 'verified the nests: 3 tested, 0 undecided, 0 refuted' hints

void product(int n, int m, double c[n][m], double a[n][n], double b[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}

void rows(int n, float **c, float **a, float **b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}

double exp(double);

void by_columns(int n, double b[restrict n][n], double a[restrict n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      b[i][j] = exp(a[i][j]);
}
