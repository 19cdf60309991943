// `--prepare` inlines an accessor only where LLVM's inliner would.
// RUN: clang -O2 --target=x86_64-linux-gnu -Xclang -disable-llvm-passes -S -emit-llvm %s -o raw.ll
// RUN: eqopt raw.ll --prepare --rules none -S | FileCheck %s --implicit-check-not='call {{.*}}@plain'
// RUN: clang -O2 -fno-inline -Xclang -disable-llvm-passes -S -emit-llvm --target=x86_64-linux-gnu %s -o - \
// RUN:   | eqopt - --prepare --rules none -S | grep 'call .*@plain'

int plain(int x) { return x + 1; }
__attribute__((no_builtin("memset"))) int without_builtin(int x) { return x + 2; }
__attribute__((target("avx2"))) int wider(int x) { return x + 3; }
__attribute__((weak)) int replaceable(int x) { return x + 4; }
int pong(int x);
int ping(int x) { return x ? pong(x - 1) : 5; }
int pong(int x) { return x ? ping(x - 1) : 6; }

// CHECK-LABEL: define {{.*}}@sum(
// CHECK: call {{.*}}@without_builtin
// CHECK: call {{.*}}@wider
// CHECK: call {{.*}}@replaceable
// CHECK: call {{.*}}@ping
int sum(int n) {
  int total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      total += plain(j) + without_builtin(j) + wider(j) + replaceable(j) + ping(j);
  return total;
}
