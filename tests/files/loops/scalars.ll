; Scalars and counters keep their values across loops, and do not stand in the way of a better order.
; RUN: %S/Inputs/compare %S/Inputs/scalars.c | FileCheck %s
; RUN: clang -O1 -c -emit-llvm %S/Inputs/scalars.c -o optimized.bc
; RUN: %S/Inputs/compare-module optimized.bc | FileCheck %s --check-prefix=OPTIMIZED

; CHECK: total:{{.*}} rescheduled as {{[^S]*S2[^S]*$}}
; CHECK: remembered:{{.*}} rescheduled as {{.*S1.*S2.*S3}}
; CHECK: swapped:{{.*}} rescheduled
; CHECK: counters:{{.*}} rescheduled as {{[^S]*S2[^S]*$}}
; CHECK: downward:{{.*}} rescheduled as {{[^S]*S2[^S]*$}}
; CHECK: padded:{{.*}} rescheduled
; CHECK: haloed:{{.*}} rescheduled
; CHECK: count_down:{{.*}} rescheduled
; CHECK: marked:{{.*}} rescheduled
; CHECK: scratch:{{.*}} rescheduled
; CHECK: two_stores:{{.*}} rescheduled as {{.*S2.*S3|.*S3.*S2}}
; CHECK: one_value:{{.*}} rescheduled as {{[^S]*S2[^S]*$}}

; OPTIMIZED: counters:{{.*}} rescheduled
; OPTIMIZED: padded:{{.*}} rescheduled
; OPTIMIZED: marked:{{.*}} rescheduled
; OPTIMIZED: upper:{{.*}} rescheduled
; OPTIMIZED-NOT: can never hold
