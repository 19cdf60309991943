; Programs in which the obvious transformation is wrong for some or all calls.
; RUN: %S/Inputs/compare %S/Inputs/trap_overlap.c | FileCheck %s --check-prefix=VERSIONED
; RUN: %S/Inputs/compare %S/Inputs/trap_row_spill.c | FileCheck %s --check-prefix=VERSIONED
; RUN: %S/Inputs/compare %S/Inputs/trap_zero_trip.c | FileCheck %s --check-prefix=VERSIONED
; RUN: %S/Inputs/compare %S/Inputs/trap_diagonal.c | FileCheck %s --check-prefix=REVERSED
; RUN: %S/Inputs/compare %S/Inputs/trap_diagonal.c --without reverse,skew | FileCheck %s --check-prefix=KEPT
; RUN: printf '[loops]\nbreak-even-trips = 0\nleast-gain = 0\n' > eager.toml
; RUN: %S/Inputs/compare %S/Inputs/trap_fusion.c --cost eager.toml --without strip-mine-16,strip-mine-32,strip-mine-256 \
; RUN:   | grep -F 'S6[%%L0+1,%%L1]'
; RUN: %S/Inputs/compare %S/Inputs/trap_fusion.c --cost eager.toml --without shift > %t && ! grep -F 'S6[' %t

; VERSIONED: kernel:{{.*}} loop rescheduled as {{.*}}(for 1 0 {{.*}}(for 0 0 1
; REVERSED: kernel:{{.*}} loop rescheduled as {{.*}}[%L0,-%L1]
; KEPT-NOT: kernel:{{.*}} rescheduled
; KEPT: kernel:{{.*}} left alone
; KEPT-NOT: kernel:{{.*}} rescheduled
