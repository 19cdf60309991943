// Remarks name the source's variables, files and lines.
// RUN: split-file --leading-lines %s parts && mv parts/* .
// RUN: remarks() { clang -O1 -S -o /dev/null -fno-caret-diagnostics -fpass-plugin=%P -mllvm -eqopt-rules=loops \
// RUN:   -Rpass=eqopt -Rpass-missed=eqopt --target=x86_64-linux-gnu "$@" 2>&1; }; \
// RUN:   remarks -g nests.c | FileCheck %s --implicit-check-not=remark: && \
// RUN:   remarks names.c | FileCheck %s --check-prefix=NEUTRAL && \
// RUN:   remarks names.c -fno-discard-value-names | FileCheck %s --check-prefix=IR

// The report has the same places.
// RUN: clang -O1 -g -Xclang -disable-llvm-passes -c -emit-llvm nests.c -o raw.bc
// RUN: eqopt raw.bc --prepare --rules loops --only-function included -o /dev/null --report - \
// RUN:   | jq -c '.rounds[0].notes[] | [.file, .line, .column]' | FileCheck %s --check-prefix=REPORT

// RUN: flang-22 -O2 -g -c %S/Inputs/accumulate.f90 -fpass-plugin=%P -mllvm -eqopt-rules=loops -Rpass=eqopt 2>&1 \
// RUN:   | grep 'accumulate.f90:5:3: remark: loop rescheduled: interchanged `row` and `column`; runs if `n` >= '
// Rust's loops are partly in its library.
// RUN: rustc -O -g -C codegen-units=1 -C no-prepopulate-passes --emit=llvm-bc %S/Inputs/accumulate.rs -o rust.bc
// RUN: eqopt rust.bc --prepare --rules loops --only-function accumulate -o /dev/null --report - \
// RUN:   | jq -r '.rounds[0].notes[] | "\(.file):\(.line): \(.message)"' \
// RUN:   | grep 'accumulate.rs:3: loop rescheduled: interchanged `column` and `row`'

//--- body.h
// CHECK-DAG: body.h:[[#@LINE + 2]]:1: remark: loop rescheduled: interchanged `x` and `y`
// REPORT: body.h",[[#@LINE + 1]],1]
for (long x = 0; x < n; x++)
  for (long y = 0; y < n; y++) a[y * n + x] = 0;

//--- call.h
report(i);

//--- nests.c
struct matrix { long rows, columns; float *cells; };
void report(long);
static float *at(float *cells, long width, long row, long column) { return &cells[row * width + column]; }

void product(long n, float *c, float *a, float *b) {
  // CHECK-DAG: nests.c:[[#@LINE + 1]]:3: remark: loop rescheduled: {{.*}}tiled {{.*}}, vectorized `j` by 8, packed `b[k][j]`, buffered `sum`; runs if `n` >= {{.*}} and `c` overlaps neither `a` nor `b` [
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      float sum = 0;
      for (long k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

// An accessor's own names for the counters do not show.
void fields(struct matrix *m, float *to, long stride) {
  // CHECK-DAG: nests.c:[[#@LINE + 1]]:3: remark: loop rescheduled: interchanged `x` and `y`{{.*}}; runs if `m->columns` >= {{.*}}`stride` >= `m->columns`{{.*}} `to` does not overlap `m->cells` [
  for (long x = 0; x < m->columns; x++)
    for (long y = 0; y < m->rows; y++) *at(to, stride, y, x) += *at(m->cells, m->columns, y, x);
}

void included(long n, float *a) {
#include "body.h"
}

// One refusal for the three loops.
void shared(long n, volatile float *a) {
  // CHECK-DAG: nests.c:[[#@LINE + 1]]:3: remark: loop left alone: it has a volatile or atomic operation: `a[k * n + j]` at line [[#@LINE + 4]] [
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++)
        a[k * n + j] = 0;
}

// The call does not tell why the inner nest stays, so that gets a refusal of its own.
void steps(long n, unsigned *a) {
  unsigned hash = 0;
  // CHECK-DAG: nests.c:[[#@LINE + 1]]:3: remark: loop left alone: {{.*}}: the call of `report` at {{.*}}call.h:[[#]] [
  for (long i = 0; i < n; i++) {
#include "call.h"
    // CHECK-DAG: nests.c:[[#@LINE + 1]]:5: remark: loop left alone: no order that keeps its dependences is cheaper: `hash` at line [[#@LINE + 3]] [
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++)
        a[k * n + j] = hash = hash * 31 + a[k * n + j];
  }
}

//--- names.c
// NEUTRAL: interchanged `%L0` and `%L1`; runs if `%arg0` >= {{.*}} `%arg1` does not overlap `%arg2`
// IR: interchanged `%j.0` and `%i.0`; runs if `%n` >= {{.*}} `%to` does not overlap `%from`
void add(long n, float *to, float *from) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) to[i * n + j] += from[i * n + j];
}
