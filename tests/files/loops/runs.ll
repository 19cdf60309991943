; Consecutive nests are taken as one if that is cheaper. With no least gain, sharing the run-time test is enough.
; RUN: printf '[loops]\nbreak-even-trips = 0\nleast-gain = 0\n' > eager.toml
; RUN: %S/Inputs/compare %S/Inputs/runs.c --cost eager.toml | FileCheck %s

; CHECK: chained:{{.*}} rescheduled as
; CHECK-NEXT: chained:{{.*}} taken with the one before it
; CHECK-NOT: taken with
