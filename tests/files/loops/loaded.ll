; Bounds and base pointers are loaded ahead of the loops only where that is safe and gives the same values.
; RUN: %S/Inputs/compare %S/Inputs/loaded.c | FileCheck %s
; RUN: CFLAGS=-fno-strict-aliasing %S/Inputs/compare %S/Inputs/loaded.c | grep 'by_type:.* rescheduled'

; CHECK: by_type:{{.*}} rescheduled
; CHECK: by_range:{{.*}} rescheduled
; CHECK: globals:{{.*}} rescheduled
; CHECK: triangle:{{.*}} rescheduled
; CHECK: sometimes:{{.*}} left alone
; CHECK: emptied:{{.*}} left alone: a bound or a base pointer cannot safely be loaded ahead of the loops
; CHECK: checked:{{.*}} rescheduled
