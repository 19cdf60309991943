// A nest is left alone on a processor that the model does not describe, or that lacks the test's wide product.
// RUN: for target in bpf spirv64 'i686-linux-gnu -mno-sse2' wasm32 'riscv64 -march=rv64i'; do \
// RUN:   %S/Inputs/each-way %P %s -S --target=$target && grep 'does not describe' report.json && \
// RUN:   ! grep rescheduled report.json remarks.txt || exit; done

// The others need no library for it.
// RUN: for target in aarch64 powerpc64le s390x loongarch64 'riscv64 -march=rv64im'; do \
// RUN:   %S/Inputs/each-way %P %s -S --target=$target && grep rescheduled remarks.txt && \
// RUN:   ! grep -E '__[a-z]+[dt]i[34]' command plugin || exit; done

// With 32-bit addresses the test may call the compiler's library, so freestanding code is left alone.
// RUN: for target in 'i686-linux-gnu -msse2' armv7-linux-gnueabihf; do \
// RUN:   %S/Inputs/each-way %P %s -S --target=$target && grep rescheduled remarks.txt && \
// RUN:   %S/Inputs/each-way %P %s -S --target=$target -ffreestanding && grep 'does not describe' report.json || exit; done

void add(long n, int *total, const int *term) {
  for (long column = 0; column < n; column++)
    for (long row = 0; row < n; row++)
      total[row * n + column] += term[row * n + column];
}
