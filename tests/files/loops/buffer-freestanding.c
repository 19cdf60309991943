// Code that may have no Linux under it gets a schedule whose buffer is small, and needs nothing from outside.
// RUN: %S/Inputs/each-way %P %s -c -ffreestanding -Wframe-larger-than=2048 -Werror && grep rescheduled remarks.txt
// RUN: ! llvm-nm command plugin | grep -E ' U |eqopt'
// RUN: %S/Inputs/each-way %P %s -c --target=aarch64-none-elf -Wframe-larger-than=2048 -Werror && grep rescheduled remarks.txt
// RUN: ! llvm-nm command plugin | grep eqopt
// RUN: %S/Inputs/each-way %P %s -c -fsanitize=thread && ! llvm-nm command plugin | grep eqopt

// On Linux the heap needs no library either, and two files share one.
// RUN: %S/Inputs/each-way %P %s -S --target=aarch64-linux-gnu && grep 'svc' plugin
// RUN: %S/Inputs/each-way %P %s -c -fPIC -Dproduct=other && mv plugin other.o
// RUN: %S/Inputs/each-way %P %s -c -fPIC && ld.lld -shared plugin other.o -o both.so
// RUN: llvm-nm both.so | grep eqopt | FileCheck %s

// CHECK: b eqopt.blocks
// CHECK-NEXT: t eqopt.borrow
// CHECK-NEXT: t eqopt.return
// CHECK-NOT: eqopt

#include "Inputs/product.h"
