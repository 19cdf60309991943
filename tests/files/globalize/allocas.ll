; An alloca is globalized on evidence that another thread comes by it, and on no less.
; RUN: eqopt %s --rules globalize -S --shared-budget 0 --report %t.json | FileCheck %s
; RUN: FileCheck %s --check-prefix=NOTE < %t.json

target datalayout = "A5-G1-p5:32:32"
target triple = "amdgcn-amd-amdhsa"

@board = internal addrspace(3) global ptr poison

declare i32 @__kmpc_target_init(ptr, ptr)
declare void @unknown(ptr)
declare void @fills(ptr addrspace(5))
declare i32 @vprintf(ptr, ptr)

; CHECK-LABEL: define void @published
; CHECK-NEXT: @__kmpc_alloc_shared(i64 8)
; CHECK-NEXT: [[HALF:%.*]] = getelementptr i8, ptr %posted
; CHECK-NEXT: store i32 1, ptr [[HALF]]
; CHECK-NOT: lifetime
; CHECK: @__kmpc_free_shared
; CHECK-NEXT: ret void
; CHECK: @__kmpc_free_shared
; CHECK-NEXT: ret void
define void @published(i1 %early) {
  %posted = alloca i64, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %posted to ptr
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %posted)
  %half = getelementptr i8, ptr addrspace(5) %posted, i32 4
  store i32 1, ptr addrspace(5) %half
  store ptr %flat, ptr addrspace(3) @board
  br i1 %early, label %first, label %second
first:
  ret void
second:
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %posted)
  ret void
}

; CHECK-LABEL: define void @private
; CHECK-NOT: __kmpc_alloc_shared
; CHECK: ret void
; NOTE-DAG: `lent` {{.*}}passed to `unknown`
; NOTE-DAG: `handed_back` {{.*}}stored in memory
; NOTE-DAG: `numbered` {{.*}}the global `board`
; NOTE-DAG: `pinned` {{.*}}
define void @private(ptr %callers) {
  %lent = alloca i64, addrspace(5)
  %printed = alloca i64, addrspace(5)
  %handed_back = alloca i64, addrspace(5)
  %numbered = alloca i64, addrspace(5)
  %pinned = alloca i64, addrspace(5)
  %a = addrspacecast ptr addrspace(5) %lent to ptr
  %b = addrspacecast ptr addrspace(5) %printed to ptr
  %c = addrspacecast ptr addrspace(5) %handed_back to ptr
  %d = addrspacecast ptr addrspace(5) %numbered to ptr
  %e = addrspacecast ptr addrspace(5) %pinned to ptr
  call void @unknown(ptr %a)
  call i32 @vprintf(ptr null, ptr %b)
  store ptr %c, ptr %callers
  %number = ptrtoint ptr %d to i64
  store i64 %number, ptr addrspace(3) @board
  store ptr %e, ptr addrspace(3) @board
  %stack = addrspacecast ptr %e to ptr addrspace(5)
  call void @fills(ptr addrspace(5) %stack)
  ret void
}
