// On Zen 3, a store under a mask takes over a cycle for each lane.
//
// RUN: clang -O3 -march=znver3 -Xclang -disable-llvm-passes -emit-llvm -c %s -o %t.bc
// RUN: eqopt %t.bc --prepare -o %t.out.bc --report - | FileCheck %s
// RUN: clang -O3 -march=znver3 -S %t.out.bc -o - | FileCheck %s --check-prefix=SLOW
// RUN: clang -O3 -march=skylake -Xclang -disable-llvm-passes -emit-llvm -c %s -o - | eqopt - --prepare \
// RUN:   | clang -O3 -march=skylake -S -x ir - -o - | FileCheck %s --check-prefix=FAST

// The tile stays in registers while `k` runs, although a statement on its edge is in it.
// CHECK: "schedule": "eliminate:1={{.*}}(for 0 192 1 (held (steady (seq (copies 1 6 (vector 2 8
void eliminate(int n, double c[n][n]) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      c[i][k] /= c[k][k];
      for (int j = k + 1; j < n; j++) c[i][j] -= c[i][k] * c[k][j];
    }
}

// One tile follows another along the rows of `c`.
// CHECK: "schedule": "multiply:1={{.*}}(for 0 0 6 (for 1 192 16 (for 2 192 1
void multiply(int n, float c[n][n], float a[n][n], float b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}

// SLOW-LABEL: relax.nest:
// SLOW-NOT: maskmov
// SLOW: .Lfunc_end
// FAST-LABEL: relax.nest:
// FAST: vpmaskmovd
void relax(int n, int d[n][n]) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        if (d[i][k] + d[k][j] < d[i][j]) d[i][j] = d[i][k] + d[k][j];
}
