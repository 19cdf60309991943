// A filter of three taps must pass the size test, though its innermost loop is short.
// RUN: clang -O3 -march=haswell -fpass-plugin=%P -Rpass=eqopt -fno-discard-value-names -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK: loop rescheduled: {{.*}}vectorized
// CHECK-NOT: `%span` >= {{[4-9]}}
// CHECK-SAME: overlaps
void filter(int maps, int planes, int h, int w, int span, float *out, const float *in, const float *taps) {
  int oh = h - span + 1, ow = w - span + 1;
  for (int m = 0; m < maps; m++)
    for (int y = 0; y < oh; y++)
      for (int x = 0; x < ow; x++) {
        float sum = 0;
        for (int p = 0; p < planes; p++)
          for (int v = 0; v < span; v++)
            for (int u = 0; u < span; u++)
              sum += in[(p * h + y + v) * w + x + u] * taps[((m * planes + p) * span + v) * span + u];
        out[(m * oh + y) * ow + x] = sum;
      }
}
