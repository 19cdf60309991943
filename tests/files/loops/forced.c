// A legal schedule can be forced whatever it costs, and any other is refused with its reason.
// RUN: clang -O2 -g -Xclang -disable-llvm-passes -c -emit-llvm %s -o raw.bc && clang -O1 %s -o plain && ./plain > plain.txt

// These run at every size, also for `main`, into which they could be inlined. Of two for one nest the later counts.
// RUN: %S/Inputs/compare-module raw.bc --prepare --schedule 'product:1=(for 0 0 1 S9)' \
// RUN:   --schedule "product:1=(for 1 0 6 (for 0 0 5 (seq (for 0 5 1 (for 1 6 1 S2')) (seq (for 2 0 1 (for 1 6 3 (copies 0 5 (copies 1 3 S3')))) (for 1 6 1 (for 0 5 1 S4'))))))" \
// RUN:   --schedule 'slide:1=(for 1 0 1 (for 0 0 1 S2[%%L0,%%L1+3%%L0-7]))' \
// RUN:   --schedule 'steps:2+4=(for 0 0 1 (seq (for 1 0 1 S2) (for 1 0 1 S6[%%L0+1,%%L1])))' \
// RUN:   --schedule 'clear:1=(for 0 0 1 (for 1 0 1 S2))' --count-nests | FileCheck %s
// RUN: ./program 2>&1 > /dev/null | FileCheck %s --check-prefix=RAN
// CHECK: product:{{.*}} rescheduled as (for 1 0 6 (for 0 0 5
// CHECK: slide:{{.*}} rescheduled as (for 1 0 1 (for 0 0 1 S2[%L0,%L1+3%L0-7]))
// CHECK: steps:{{.*}} left alone: a schedule is forced on a loop inside it
// CHECK-NEXT: steps:{{.*}} rescheduled as (for 0 0 1 (seq
// CHECK-NEXT: steps:{{.*}} taken with the one before it
// CHECK-NEXT: clear:{{.*}} left alone: its own order is forced
// CHECK-NOT: clear:
// RAN-DAG: product:1: new code ran 20 of 21 times; 0 too small, 1 failed a test
// RAN-DAG: slide:1: new code ran 18 of 21 times; 0 too small, 3 failed a test
// RAN-DAG: steps:2+4: new code ran 38 of 42 times; 0 too small, 4 failed a test

// The plugin needs no rules for it, overrides -Os, and passes over a function that another module has.
// RUN: clang -Os -g %s -o forced -fpass-plugin=%P -Rpass=eqopt -Werror -mllvm -eqopt-rules=none \
// RUN:   -mllvm '-eqopt-schedule=elsewhere:1=S2' -mllvm '-eqopt-schedule=clear:1=(for 1 0 2 (for 0 0 1 (copies 1 2 S2)))' 2>&1 \
// RUN:   | grep 'rescheduled as forced: interchanged `j` and `i`, unrolled `i` by 2' && ./forced | cmp - plain.txt
// RUN: clang -O2 -g -c %s -fpass-plugin=%P -mllvm '-eqopt-schedule=slide:1=(for 1 0 1 (for 0 0 1 S2))' 2>&1 \
// RUN:   | grep 'warning: eqopt left the code as it was: cannot force the schedule of `slide:1`: .* cannot go outside'

// RUN: sed -n 's|^// REFUSE: ||p' %s | while read -r schedule; do \
// RUN:   not eqopt raw.bc --prepare --rules none --schedule "$schedule" -o out.bc 2>&1 || exit; done | FileCheck %s --check-prefix=WHY
// REFUSE: slide:1=(for 1 0 1 (for 0 0 1 S2))
// WHY: `slide:1`: in `(for 1 0 1 ...)`, the loop over `i` cannot go outside that over `j`: S2 writes `a[i][j]`
// REFUSE: slide:1=(for 0 0 1 (for 1 0 1 S2[-%L0,%L1]))
// WHY: the loop cannot run in the order of `-j`
// REFUSE: steps:2+4=(for 0 0 1 (seq (for 1 0 1 S2) (for 1 0 1 S6)))
// WHY: the two loops over `i` cannot be fused
// REFUSE: product:1=(for 0 0 1 (for 1 0 1 (seq S4 (seq S2 (for 2 0 1 S3)))))
// WHY: S4 cannot run ahead of S{{[23]}}: {{.*}} `sum`
// REFUSE: product:1=(for 0 0 1 (for 1 0 1 (seq S2 (for 2 0 1 S3))))
// WHY: it leaves out S4
// REFUSE: product:1=(for 0 0 1 (for 1 0 1 (seq S2 (seq (for 2 0 1 S3') S4))))
// WHY: S2 and S3 share a scalar
// REFUSE: product:1=(for 0 0 1 (seq (for 1 0 1 S2') (for 1 0 1 (seq (for 2 0 1 S3') S4'))))
// WHY: its buffers would exceed
// REFUSE: product:1=(seq S2 S3)
// WHY: one part of a `seq` covers all the values of coordinate 2, and the other a block of 1
// REFUSE: clear:1=(seq S2 S2)
// WHY: a statement would run twice
// REFUSE: clear:1=(for 0 0 1 (for 1 8 1 S2))
// WHY: no loop walks all of coordinate 1
// REFUSE: clear:1=(for 0 48 32 (for 0 32 1 S2))
// WHY: a block of 48 is not two or more whole steps of 32
// REFUSE: clear:1=(for 0 0 1 (copies 1 0 S2))
// WHY: `copies` needs a constant trip count
// REFUSE: clear:1=(for 0 0 1 (held (for 1 0 1 S2)))
// WHY: the body of `held`, `steady` or `packed` has more than
// REFUSE: clear:1=(for 0 0 1 (for 1 0 1 (steady (held S2))))
// WHY: `held` and `steady` go, in that order
// REFUSE: clear:1=(for 99 0 1 S2)
// WHY: a coordinate is not from 0 to
// REFUSE: clear:1=(for 0 0 1 (for 1 0 1 S2[%L1,%L0]))
// WHY: must be as in `S2[%L0,%L1]`
// REFUSE: clear:1=(for 0 0 1 (for 1 0 1 S2[%L0,2%L1]))
// WHY: must be as in
// REFUSE: clear:1=(for 0 0 1 (for 1 0 1 S2[%L0,%L1+99%L0]))
// WHY: must be as in
// REFUSE: clear:1=(for 0 0 1 (for 1 0 1 S3))
// WHY: there is no statement `S3`; the nest has S2
// REFUSE: clear:1=(fro 0 0 1 S2)
// WHY: did you mean `for`
// REFUSE: clear:1=(for 0 0 S2)
// WHY: `for` takes 4 operands, but has 3
// REFUSE: clear:1=(for j 0 1 S2)
// WHY: `for` has `j` where it needs a number
// REFUSE: clear:1=(for 0 0 1 (for 1 0 1 S2)
// WHY: lacks a `)`
// REFUSE: clear:1=(for 0 0 1 (for 1 0 1 S2)) S2
// WHY: exactly one term
// REFUSE: clear:3=S2
// WHY: the function's loops have the numbers 1 to 2
// REFUSE: clear:1+2=S2
// WHY: not consecutive nests
// REFUSE: claer:1=S2
// WHY: did you mean `clear`
// REFUSE: next:1=S2
// WHY: the function has no loop
// REFUSE: clear=S2
// WHY: write it as FUNCTION:LOOP=TERM
// REFUSE: noisy:1=(for 1 0 1 (for 0 0 1 S2))
// WHY: the nest must keep its order, as it calls a function that may have any effect: the call of `printf`
// RUN: not eqopt raw.bc --prepare --schedule 'clear:1=S2' --schedule 'clear:2=S1' -o out.bc 2>&1 | grep 'shares loops with `clear:2`'
// RUN: not eqopt raw.bc --prepare --schedule "clear:1=$(printf '(held %%.0s' {1..9999})" -o out.bc 2>&1 | grep 'too deeply'
int printf(const char *, ...);

void product(long n, unsigned *c, unsigned *a, unsigned *b) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      unsigned sum = 1;
      for (long k = 0; k < n; k++) sum = sum * 3 + a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

void slide(long n, unsigned *a) {
  for (long j = 1; j < n - 1; j++)
    for (long i = 1; i < n - 1; i++) a[i * n + j] += a[(i + 1) * n + j - 1];
}

void steps(long n, unsigned *a, unsigned *b) {
  for (int step = 0; step < 2; step++) {
    for (long i = 0; i < n - 1; i++)
      for (long j = 0; j < n; j++) a[i * n + j] += b[i * n + j];
    for (long i = 0; i < n - 1; i++)
      for (long j = 0; j < n; j++) b[i * n + j] ^= a[(i + 1) * n + j];
  }
}

void clear(long n, unsigned *a) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) a[i * n + j] &= 0xfffffff0;
}

void noisy(long n) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) printf("%ld\n", i);
}

unsigned next(unsigned hash, unsigned value) { return hash * 31 + value; }

int main(void) {
  static unsigned a[400], b[400], c[400];
  for (long n = 0; n <= 20; n++) {
    unsigned hash = n;
    for (int i = 0; i < 400; i++) a[i] = hash = next(hash, i), b[i] = hash >> 7;
    product(n, c, a, b), slide(n, c), steps(n, a, c), clear(n, a);
    for (int i = 0; i < 400; i++) hash = next(hash, a[i] + c[i]);
    printf("%u\n", hash);
  }
}
