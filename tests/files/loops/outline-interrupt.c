// The new function is compiled for the same processor, but is no interrupt handler, and is not exported.
// RUN: %S/Inputs/each-way %P %s --target=riscv64-unknown-elf -S
// RUN: FileCheck %s < command && FileCheck %s < plugin
// RUN: FileCheck %s --check-prefix=IR < out.ll
// RUN: sed 's/interrupt("machine")/export_name("frame")/' %s > exported.c
// RUN: %S/Inputs/each-way %P exported.c --target=wasm64 -S
// RUN: for way in command plugin; do test $(grep -c '\.export_name' $way) = 1 || exit; done

// CHECK-LABEL: on_frame:
// CHECK: mret
// CHECK-LABEL: on_frame.nest:
// CHECK-NOT: mret

// IR: define internal {{.*}}@on_frame.nest({{.*}}) #[[NEST:[0-9]+]]
// IR: attributes #[[NEST]] = { noinline nounwind {{.*}}"target-features"

long n;
int frame[1 << 20], offset[1 << 20];
__attribute__((interrupt("machine"))) void on_frame(void) {
  long size = n;
  for (long column = 0; column < size; column++)
    for (long row = 0; row < size; row++)
      frame[row * size + column] += offset[row * size + column];
}
