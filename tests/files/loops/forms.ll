; Each form appears with its rule, and never without it. A sum changes its order only if that cannot show.
; RUN: %S/Inputs/compare %S/Inputs/forms.c | FileCheck %s
; RUN: FileCheck %s --check-prefix=IR < out.ll

; CHECK: product:{{.*}} rescheduled as {{.*}}(pack 1 {{.*}}(held (steady (copies 0 {{.}} (vector 1 {{.*}} S3'
; CHECK: stencil:{{.*}} rescheduled as {{.*}}[%L0,%L1+{{.*}}%L0,%L2]{{.*}}[%L0,%L1+{{.*}}%L0+1,%L2]
; CHECK: triangle:{{.*}} rescheduled as {{.*}}[%L0,%L1,%L1]
; CHECK: paths:{{.*}} rescheduled as {{.*}}(held (steady S3))
; CHECK: last_row:{{.*}} rescheduled as {{.*}}S2'
; CHECK: int_sum:{{.*}} rescheduled as {{.*}}(for 1 0
; CHECK: seen_sum:{{.*}} left alone: no order that keeps its dependences
; CHECK: strict_sum:{{.*}} left alone: no order that keeps its dependences
; CHECK: loose_sum:{{.*}} rescheduled as {{.*}}(for 1 0

; IR: define internal {{.*}} @product.nest(
; IR: @eqopt.borrow
; IR: define internal {{.*}} @last_row.nest(
; IR: @llvm.stacksave
; IR: stmt.write:
; IR: llvm.loop.parallel_accesses
; IR-NOT: vectorize.enable

; RUN: %S/Inputs/compare %S/Inputs/forms.c --without scalar-to-array,skew,skew-in-time,register-tile,sink,peel,peel-crossing > %t
; RUN: ! grep -E "S[0-9]+'|L1\+[0-9]*%%L0|%%L1,%%L1\]|steady" %t
; RUN: %S/Inputs/compare %S/Inputs/forms.c --without shift,skew-in-time,keep-in-registers,unroll-and-jam,register-tile,strip-mine-256 > %t
; RUN: ! grep -E 'L0\+1|held|copies . 4| 256 ' %t
; RUN: %S/Inputs/compare %S/Inputs/forms.c --only-function product --without fission > %t && ! grep 'for 1 256 1 (held' %t

; Without room for a buffer, a scalar stays in one piece.
; RUN: printf '[loops]\nbreak-even-trips = 0\nbuffer-bytes = 0\n' > no-room.toml
; RUN: %S/Inputs/compare %S/Inputs/forms.c --only-function product --cost no-room.toml > %t && ! grep -E 'stacksave|borrow' out.ll
