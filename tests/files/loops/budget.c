// When steps are short, the nest with the most instances gets them. Those of a module are shared out evenly.
// RUN: clang -O3 -Xclang -disable-llvm-passes -gline-tables-only -c -emit-llvm %s -o raw.bc
// RUN: for limit in 'function-steps = 2500' 'module-steps = 5000'; do \
// RUN:   printf '[loops]\ninstruction-steps = 0\n%%s\n' "$limit" > short.toml && \
// RUN:   eqopt raw.bc --prepare --rules loops --cost short.toml -o /dev/null --report - | FileCheck %s || exit; done
// RUN: eqopt raw.bc --prepare --rules loops -o /dev/null --report report.json && ! grep 'share of' report.json

// CHECK: its function has had its share of the search
// CHECK: rescheduled
// CHECK: rescheduled

void both(int n, float a[n][n], float b[n][n], float c[n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] *= 2;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}

void other(int n, float a[n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      a[i][j] *= 2;
}
