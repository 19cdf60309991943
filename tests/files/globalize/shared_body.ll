; Three regions share an outlined function and its wrapper. Only the variables that qualify go by value.
; RUN: eqopt %s --rules globalize -S | FileCheck %s

; Each of these keeps `first` one object for the team.
; RUN: sed 's/i8 1, i32/i8 3, i32/' %s | eqopt - --rules globalize -S | FileCheck %s --check-prefix=KEPT
; RUN: sed 's/load i32, ptr %%value/load volatile i32, ptr %%value/' %s | eqopt - --rules globalize -S | FileCheck %s --check-prefix=KEPT
; RUN: sed 's/internal void @body/weak void @body/' %s | eqopt - --rules globalize -S | FileCheck %s --check-prefix=KEPT
; RUN: sed 's/; refill/store ptr %%out, ptr %%a/' %s | eqopt - --rules globalize -S | FileCheck %s --check-prefix=KEPT
; RUN: sed 's/store i32 1, ptr %%first/store i32 1, ptr %%either/; s/; either/%%either = select i1 %%which, ptr %%first, ptr %%out/' %s | eqopt - --rules globalize -S | FileCheck %s --check-prefix=KEPT
; KEPT-NOT: %first = alloca

target triple = "nvptx64-nvidia-cuda"

%configuration = type { i8, i8, i8, i32, i32, i32, i32, i32, i32 }
@environment = weak_odr constant { %configuration, ptr, ptr } {
  %configuration { i8 0, i8 0, i8 1, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr null, ptr null }
@sum = global i32 0

declare i32 @__kmpc_target_init(ptr, ptr)
declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)
declare void @__kmpc_get_shared_variables(ptr)
declare void @__kmpc_parallel_60(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64, i32)

define ptx_kernel void @kernel(ptr %dynamic, ptr %out, i1 %which) "kernel" {
  %role = call i32 @__kmpc_target_init(ptr @environment, ptr %dynamic)
  call void @start(ptr %out, i1 %which)
  ret void
}

; CHECK-LABEL: define internal void @start
; CHECK-DAG: %first = alloca
; CHECK-DAG: %second = alloca
; CHECK: ptr @body.by_value, ptr @wrapper.by_value, ptr %a
; CHECK: ptr @body.by_value{{[0-9]+}}, ptr @wrapper.by_value{{[0-9]+}}, ptr %b
; CHECK: ptr @body, ptr @wrapper, ptr %c
define internal void @start(ptr %out, i1 %which) {
  %a = alloca ptr
  %b = alloca ptr
  %c = alloca ptr
  %first = call ptr @__kmpc_alloc_shared(i64 4)
  %second = call ptr @__kmpc_alloc_shared(i64 8)
  ; either
  store i32 1, ptr %first
  store i64 2, ptr %second
  store ptr %first, ptr %a
  ; refill
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @body, ptr @wrapper, ptr %a, i64 1, i32 0)
  store ptr %second, ptr %b
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @body, ptr @wrapper, ptr %b, i64 1, i32 0)
  store ptr %out, ptr %c
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @body, ptr @wrapper, ptr %c, i64 1, i32 0)
  call void @__kmpc_free_shared(ptr %second, i64 8)
  call void @__kmpc_free_shared(ptr %first, i64 4)
  ret void
}

define internal void @body(ptr %thread, ptr %bound, ptr nonnull dereferenceable(4) %value) {
  %read = load i32, ptr %value
  atomicrmw add ptr @sum, i32 %read monotonic
  ret void
}

; CHECK-LABEL: define internal void @wrapper(
; CHECK: call void @body(ptr null, ptr null, ptr nonnull
; CHECK-LABEL: define internal void @wrapper.by_value(
; CHECK: call void @body.by_value(
define internal void @wrapper(i16 %level, i32 %thread) {
  %cell = alloca ptr
  call void @__kmpc_get_shared_variables(ptr %cell)
  %slots = load ptr, ptr %cell
  %slot = load ptr, ptr %slots
  call void @body(ptr null, ptr null, ptr nonnull %slot)
  ret void
}
