; The fence around a result is still there for the link, also where LLVM knows that the result is not null.
; RUN: eqopt %s --rules globalize | opt-22 -O3 -S | FileCheck %s

; CHECK: define {{.*}} @descend(
; CHECK: [[ALWAYS:%.*]] = {{.*}}call i1 @llvm.annotation
; CHECK: select i1 [[ALWAYS]], ptr

target triple = "nvptx64-nvidia-cuda"

declare ptr @__kmpc_alloc_shared(i64)

define nonnull dereferenceable(4) ptr @descend(ptr %cell, ptr %out, i1 %deeper) noinline {
  %next = getelementptr i8, ptr %cell, i64 4
  br i1 %deeper, label %down, label %up
down:
  %inner = call ptr @descend(ptr %next, ptr %out, i1 false)
  store ptr %inner, ptr %out
  br label %up
up:
  ret ptr %next
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 7, !"openmp", i32 51}
!1 = !{i32 7, !"openmp-device", i32 51}
