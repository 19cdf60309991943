// `explain` starts with each nest: its schedule as pseudo-C, its costs, and what was forbidden.
// RUN: clang -O2 -g --target=x86_64-linux-gnu -Xclang -disable-llvm-passes -c -emit-llvm %s -o raw.bc
// RUN: explain() { eqopt explain raw.bc --prepare --function $1 --only-function "$@"; }; \
// RUN:   explain slide --rules loops | FileCheck %s && \
// RUN:   explain slide --rule interchange | FileCheck %s --check-prefix=RULE && \
// RUN:   explain slide --schedule 'slide:1=(for 1 0 8 (for 0 0 1 (for 1 8 1 S2[%%L0,%%L1+%%L0])))' | FileCheck %s --check-prefix=SKEWED && \
// RUN:   explain solve --rules none --schedule "solve:1=(for 0 0 1 (for 1 0 1 (seq S2 S3[%%L0,%%L0])))" | FileCheck %s --check-prefix=SUNK && \
// RUN:   for rule in worse wrong-block partial; do explain product --rules %S/Inputs/explained.rules --rule $rule; done > rules.txt
// RUN: FileCheck %s --check-prefix=LOST < rules.txt
// What it prints can be pasted into a shell.
// RUN: eval eqopt raw.bc --prepare --rules none -o /dev/null --report - "$(sed -n 's/^to force its best form://p' rules.txt)" \
// RUN:   | grep 'rescheduled as forced: reordered to (`j`, `k`, `i`)'

// CHECK:      == nest slide:1, at {{.*}}explain.c:[[#@LINE + 22]]
// CHECK-NEXT: loop rescheduled: reversed `i`, interchanged `j` and `i`
// CHECK:      for (i = n - 2; i >= 1; i--)
// CHECK-NEXT:   for (j = 1; j < n - 1; j++)
// CHECK-NEXT:     a[i][j] = a[i + 1][j - 1] + 1.0; // S2, line [[#LINE:@LINE + 20]]
// CHECK:      cycles misses size cost
// CHECK-NEXT: original {{[1-9.0e]+ [1-9.0e]+ [0-9]+ [1-9.0e]+$}}
// CHECK-NEXT: new {{[1-9.0e]+ [1-9.0e]+ [0-9]+ [1-9.0e]+$}}
// CHECK:      forbidden: the loop over `i` cannot go outside that over `j`: S2 writes `a[i][j]` at line [[#LINE]],
// CHECK-SAME: and later, with a greater `j` and a smaller `i`, S2 reads `a[i + 1][j - 1]` at line [[#LINE]]
// CHECK-NEXT: to force it: --schedule "slide:1=(for 1 0 1 (for 0 0 1 S2[%L0,-%L1]))"
// CHECK:      == before

// RULE: refused: the right side was illegal
// RULE: because the loop over `i` cannot go outside that over `j`

// SKEWED:      skewed `i` by `j`, tiled `i` by 8
// SKEWED:      for (i_skewed_8 = 2; i_skewed_8 < 2 * n - 3; i_skewed_8 += 8)
// SKEWED-NEXT:   for (j = 1; j < n - 1; j++)
// SKEWED-NEXT:     for (i_skewed = max(i_skewed_8, j + 1); i_skewed < min(i_skewed_8 + 8, j + n - 1); i_skewed++)
// SKEWED-NEXT:       a[i_skewed - j][j] = a[i_skewed - j + 1][j - 1] + 1.0;
void slide(long n, float *a) {
  for (long j = 1; j < n - 1; j++)
    for (long i = 1; i < n - 1; i++)
      a[i * n + j] = a[(i + 1) * n + j - 1] + 1;
}

// SUNK:      for (j = 0; j < i + 1; j++) {
// SUNK-NEXT:   if (i >= j + 1)
// SUNK-NEXT:     x[i] = x[i] - a[i][j] * x[j]; // S2
// SUNK-NEXT:   if (j >= i)
// SUNK-NEXT:     x[i] = x[i] / a[i][i]; // S3
// SUNK-NEXT: }
void solve(long n, int *restrict x, const int *restrict a) {
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < i; j++) x[i] -= a[i * n + j] * x[j];
    x[i] /= a[i * n + i];
  }
}

// LOST: lost on cost
// LOST: to force its best form: --schedule "product:1=
// LOST: because a step of 48 holds a block of 32
// LOST: because the left side covers all of the values of coordinate 0, and the right side 32
void product(long n, float *restrict c, const float *restrict a, const float *restrict b) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
