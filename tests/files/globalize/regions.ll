; A captured variable changes thread only where a main thread may hand the region to its workers.
; RUN: eqopt %s -S | grep -q 'alloca \[4 x i8'
; RUN: sed 's/i8 2, i32/i8 1, i32/' %s | eqopt - --shared-budget 15 -o %t --report - | FileCheck %s --check-prefix=GENERIC
; RUN: sed 's/i8 2, i32/i8 1, i32/' %s | eqopt - --shared-budget 16 -S | grep -q 'captured.shared = internal addrspace(3)'
; RUN: sed 's/i8 2, i32/i8 1, i32/; s/i32 0, i32 1, i32 -1/i32 0, i32 0, i32 -1/' %s | eqopt - -S | grep -q 'alloca \[4 x i8'
; RUN: sed 's/i8 2, i32/i8 3, i32/' %s | eqopt - -o %t --report - | FileCheck %s --check-prefix=MAYBE
; RUN: sed 's/internal void @start/void @start/' %s | eqopt - -o %t --report - | FileCheck %s --check-prefix=MAYBE

; What is not understood is left alone.
; RUN: sed 's/i8 2, i32/i8 9, i32/' %s | eqopt - -o %t --report - | FileCheck %s --check-prefixes=KERNEL,MAYBE
; RUN: sed 's/i64 1, i32 0)/i64 2, i32 0)/' %s | eqopt - -o %t --report - | FileCheck %s --check-prefix=REGION
; RUN: sed 's/i8 2, i32/i8 1, i32/; s/i64 1, i32 0)/i64 2, i32 0)/' %s | eqopt - -o %t --report - | FileCheck %s --check-prefix=REGION
; RUN: sed 's/@body, ptr null/@body, ptr @kernel/' %s | eqopt - -o %t --report - | FileCheck %s --check-prefix=REGION
; RUN: sed '/free_shared/s/i64/ptr null, i64/; /^declare/s/ null//' %s | eqopt - -o %t --report - | FileCheck %s --check-prefix=FREE

; GENERIC: `captured` (4 bytes) stays globalized: its address is shared with the workers of the region in `start`
; KERNEL: a call of `__kmpc_target_init` has an unknown shape
; MAYBE: `captured` (4 bytes) stays globalized: its address is captured by a region that may have workers
; REGION: a call of `__kmpc_parallel_60` has an unknown shape
; REGION: `captured` (4 bytes) stays globalized: its address is stored in `slots` in `start`, whose address is passed to
; FREE: a call of `__kmpc_free_shared` has an unknown shape
; FREE: `captured` (4 bytes) stays globalized

target triple = "nvptx64-nvidia-cuda"

%configuration = type { i8, i8, i8, i32, i32, i32, i32, i32, i32 }
@environment = weak_odr constant { %configuration, ptr, ptr } {
  %configuration { i8 0, i8 1, i8 2, i32 1, i32 128, i32 0, i32 0, i32 0, i32 0 }, ptr null, ptr null }

declare i32 @__kmpc_target_init(ptr, ptr)
declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)
declare void @__kmpc_parallel_60(ptr, i32, i32, i32, i32, ptr, ptr, ptr, i64, i32)

define ptx_kernel void @kernel(ptr %dynamic) "kernel" {
  %role = call i32 @__kmpc_target_init(ptr @environment, ptr %dynamic)
  call void @start()
  ret void
}

define internal void @start() {
  %slots = alloca ptr
  %captured = call ptr @__kmpc_alloc_shared(i64 4)
  store ptr %captured, ptr %slots
  call void @__kmpc_parallel_60(ptr null, i32 0, i32 1, i32 -1, i32 -1, ptr @body, ptr null, ptr %slots, i64 1, i32 0)
  call void @__kmpc_free_shared(ptr %captured, i64 4)
  ret void
}

define internal void @body(ptr %thread, ptr %zero, ptr %cell) {
  store i32 1, ptr %cell
  ret void
}
