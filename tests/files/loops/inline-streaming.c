// Code stays in its streaming mode, which has a vector length of its own.
// RUN: %S/Inputs/each-way %P %s --target=aarch64-linux-gnu -march=armv9-a+sme -ffreestanding -S
// RUN: FileCheck %s < command && FileCheck %s < plugin
// RUN: grep -q rescheduled report.json && grep -q rescheduled remarks.txt
// RUN: not grep -F .nest command plugin

// CHECK-LABEL: streaming_words:
// CHECK: smstart sm
// CHECK: cntw

#include <arm_sve.h>
__arm_locally_streaming static long streaming_words(void) { return svcntw(); }
void fill(long n, long *cells) {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      cells[row * n + column] += streaming_words();
}

void fill_streaming(long n, long *cells) __arm_streaming {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      cells[row * n + column] += 1;
}
