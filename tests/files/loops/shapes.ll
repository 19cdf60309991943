; Nests of every shape keep their results, with debug info, and the report says what happened to each.
; RUN: CFLAGS=-g %S/Inputs/compare %S/Inputs/shapes.c | FileCheck %s
; RUN: PASSES='function(sroa,early-cse,simplifycfg,loop(loop-rotate),instcombine<no-verify-fixpoint>)' \
; RUN:   %S/Inputs/compare %S/Inputs/shapes.c | FileCheck %s --check-prefix=ROTATED

; CHECK: flat_unsigned:12: loop rescheduled as (for 1 0 1 (for 0 0 1 S2))
; CHECK: flat_size:16: loop rescheduled as (for 1
; CHECK: triangle:20: loop rescheduled as (for 1
; CHECK: down_by_two:24: loop rescheduled as (for 1
; CHECK: rotated:31: loop rescheduled as (for 1
; CHECK: fixed_rows:35: loop rescheduled as (for 1
; CHECK: branchy:39: loop rescheduled as (for 1
; CHECK: roots:48: loop rescheduled as (for 1
; CHECK: product:52: loop rescheduled as {{.*}}(held (steady (copies {{. .}} (vector
; CHECK: short_sum:59: loop rescheduled as (copies 0 0 S1)
; CHECK: short_inner:67: loop left alone
; CHECK-NEXT: short_calls:74: loop rescheduled as (copies 0 0 S1)
; CHECK: diagonal:77: loop rescheduled as {{.*}}[%L0,-%L1]
; CHECK: carried:82: loop left alone
; CHECK: is_volatile:87: loop left alone: it has a volatile or atomic operation
; CHECK: well_ordered:91: loop left alone: no order could be much faster than its own
; CHECK: planes:95: loop left alone: its exit test is not an affine function of the counters
; CHECK: planes:96: loop rescheduled as (for 1

; ROTATED: triangle:{{.*}} loop rescheduled as (for 1
; ROTATED: product:{{.*}} loop rescheduled as {{.*}}(held
