; Numbers that cannot be an address, each beside one that can.
; RUN: eqopt %s --rules globalize --without join-record -o %t --report - | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)

; CHECK: `scanned` (64 bytes) moved to the stack"
; CHECK: `measured` (8 bytes) {{.*}}its address is stored in memory
; CHECK: `aligned` (8 bytes) moved to the stack"
; CHECK: `rounded` (8 bytes) {{.*}}its address is stored in memory
define void @arithmetic(ptr %out, i1 %again) {
entry:
  %scanned = call ptr @__kmpc_alloc_shared(i64 64)
  %measured = call ptr @__kmpc_alloc_shared(i64 8)
  %aligned = call ptr @__kmpc_alloc_shared(i64 8)
  %rounded = call ptr @__kmpc_alloc_shared(i64 8)
  br label %loop
loop:
  %cursor = phi ptr [ %scanned, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %cursor, i64 1
  br i1 %again, label %loop, label %done
done:
  %end = ptrtoint ptr %next to i64
  %start = ptrtoint ptr %scanned to i64
  %length = sub i64 %end, %start
  store volatile i64 %length, ptr %out
  %far = ptrtoint ptr %measured to i64
  %origin = ptrtoint ptr %out to i64
  %distance = sub i64 %far, %origin
  store volatile i64 %distance, ptr %out
  %a = ptrtoint ptr %aligned to i64
  %low = and i64 %a, 63
  store volatile i64 %low, ptr %out
  %r = ptrtoint ptr %rounded to i64
  %high = and i64 %r, -16
  store volatile i64 %high, ptr %out
  call void @__kmpc_free_shared(ptr %rounded, i64 8)
  call void @__kmpc_free_shared(ptr %aligned, i64 8)
  call void @__kmpc_free_shared(ptr %measured, i64 8)
  call void @__kmpc_free_shared(ptr %scanned, i64 64)
  ret void
}

; An element of `struct { long values[4]; long *link; }` is published.
; RUN: sed 's/!tbaa !10/!tbaa !11/' %s | eqopt - --rules globalize --without join-record -o %t --report - | FileCheck %s --check-prefix=MIXED
; RUN: sed 's/!tbaa !10/!tbaa !12/' %s | eqopt - --rules globalize --without join-record -o %t --report - | FileCheck %s --check-prefix=MIXED
; RUN: sed 's/!tbaa !10/!tbaa !13/' %s | eqopt - --rules globalize --without join-record -o %t --report - | FileCheck %s --check-prefix=MIXED
; CHECK: `linked` (8 bytes) moved to the stack"
; MIXED: `linked` (8 bytes) {{.*}}its address is stored in memory
define void @fields(ptr %out, i64 %index) {
  %record = alloca { [4 x i64], ptr }
  %linked = call ptr @__kmpc_alloc_shared(i64 8)
  %link = getelementptr inbounds i8, ptr %record, i64 32
  store ptr %linked, ptr %link, !tbaa !13
  %element = getelementptr inbounds [4 x i64], ptr %record, i64 0, i64 %index
  %value = load i64, ptr %element, !tbaa !10
  store i64 %value, ptr %out
  call void @__kmpc_free_shared(ptr %linked, i64 8)
  ret void
}

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"long", !1, i64 0}
!3 = !{!"any pointer", !1, i64 0}
!4 = !{!"p1 long", !3, i64 0}
!5 = !{!"Simple C++ TBAA"}
!6 = !{!"omnipotent char", !5, i64 0}
!7 = !{!"long", !6, i64 0}
!10 = !{!2, !2, i64 0}
!11 = !{!1, !1, i64 0}
!12 = !{!7, !7, i64 0}
!13 = !{!4, !4, i64 0}
