// What a vector, a panel or threads would get wrong is refused with its reason.
// RUN: clang -O2 -g --target=x86_64-linux-gnu -Xclang -disable-llvm-passes -c -emit-llvm %s -o raw.bc
// RUN: sed -n 's|^// REFUSE: ||p' %s | while read -r schedule; do \
// RUN:   not eqopt raw.bc --prepare --parallel --rules none --schedule "$schedule" -o out.bc 2>&1 || exit; done | FileCheck %s

// REFUSE: slide:1=(for 0 0 1 (for 1 0 4 (vector 1 4 S2)))
// CHECK: S2 writes `a[i][j]`
// REFUSE: slide:1=(threads 0 0 1 (for 1 0 1 S2))
// CHECK: S2 writes `a[i][j]`
// REFUSE: slant:1=(threads 0 0 1 (wavefront 1 0 32 (for 1 32 1 S2)))
// CHECK: S2 writes `a[i][j]`
// REFUSE: copy:1=(for 0 0 1 (for 1 0 6 (vector 1 6 S2)))
// CHECK: a power of two up to 64 for its width
// REFUSE: copy:1=(for 0 0 1 (threads 1 0 1 S2))
// CHECK: must hold a long loop
// REFUSE: copy:1=(for 0 0 1 (wavefront 1 0 32 (for 1 32 1 S2)))
// CHECK: a `wavefront` goes directly inside `threads`
// REFUSE: count:1=(threads 0 0 1 (for 1 0 1 S2))
// CHECK: sets a scalar that all iterations share
// REFUSE: own:1=(threads 0 0 1 (for 1 0 1 S2))
// CHECK: depends on the thread that runs it
// REFUSE: copy:1=(for 0 0 1 (for 1 0 32 (pack 1 (for 1 32 1 (packed 1 S2)))))
// CHECK: it makes no read 1; those that can be packed are 0 for `b[j][i]` in S2
// REFUSE: copy:1=(for 0 0 1 (for 1 0 32 (pack 0 (for 1 32 1 S2))))
// CHECK: goes around a long loop with one `(packed 0 ...)` in it
// REFUSE: copy:1=(for 0 0 1 (pack 0 (for 1 0 1 (packed 0 S2))))
// CHECK: or have no fixed size
// REFUSE: slide:1=(for 0 0 1 (for 1 0 32 (pack 0 (for 1 32 1 (packed 0 S2)))))
// CHECK: it writes elements that it would pack for `a[i][j - 1]`
// REFUSE: steep:1=(for 0 0 1 (for 1 0 32 (pack 0 (for 1 32 1 (packed 0 S2)))))
// CHECK: too steep to tell which of `b[j][i]` are read

// RUN: not eqopt raw.bc --prepare --schedule 'copy:1=(threads 0 0 1 (for 1 0 1 S2))' -o out.bc 2>&1 \
// RUN:   | grep 'threads need `--parallel`'
// RUN: clang -O2 --target=powerpc64le-linux-gnu -Xclang -disable-llvm-passes -c -emit-llvm %s -o power.bc
// RUN: not eqopt power.bc --prepare --schedule 'copy:1=(for 0 0 1 (for 1 0 4 (vector 1 4 S2)))' -o out.bc 2>&1 \
// RUN:   | grep 'the target has no vectors that round as its scalars do'

#define GRID for (int i = 1; i < n; i++) for (int j = 1; j < n; j++)
typedef double (*restrict Rows)[1000];
__attribute__((const, nothrow)) long self(long);

void copy(int n, Rows a, Rows b) { GRID a[i][j] = b[j][i]; }
void slide(int n, Rows a) { GRID a[i][j] = a[i][j - 1] + a[i - 1][j]; }
void slant(int n, Rows a) { GRID a[i][j] = a[i - 1][j + 1]; }
void own(int n, Rows a) { GRID a[i][j] = self(j); }

unsigned count(int n, unsigned a[][1000]) {
  unsigned sum = 0;
  GRID sum += a[i][j];
  return sum;
}

void steep(int n, Rows a, Rows b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 3 * i; j++) a[i][j] = b[j][i];
}
