; Variables that stay in their thread: those that a frame can hold, and those that it cannot.
; RUN: eqopt %s --rules globalize --without join-record -S --report %t.json | FileCheck %s
; RUN: FileCheck %s --check-prefix=NOTE < %t.json

; No rule can overrule these.
; RUN: echo '(refine always (globalized ?site) (stack ?site))' > %t.rules
; RUN: eqopt %s --rules %t.rules -S | FileCheck %s

target datalayout = "p3:32:32-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"

declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)

define internal void @touch(ptr %p) {
  store i8 0, ptr %p, align 64
  ret void
}

; CHECK-LABEL: define void @in_a_loop
; CHECK-NEXT: entry:
; CHECK-NEXT: [[SLOT:%.*]] = alloca [24 x i8], align 64, addrspace(5)
; CHECK-NEXT: [[COPY:%.*]] = call {{.*}} @llvm.launder.invariant.group.p5(ptr addrspace(5) [[SLOT]])
; CHECK-NEXT: %cell = addrspacecast ptr addrspace(5) [[COPY]] to ptr
; CHECK-NOT: __kmpc
; CHECK: {{^}}  call void @touch(ptr %cell)
; CHECK-NOT: __kmpc
define void @in_a_loop(i1 %again) {
entry:
  br label %loop
loop:
  %cell = call ptr @__kmpc_alloc_shared(i64 24)
  tail call void @touch(ptr %cell)
  br i1 %again, label %next, label %exit
next:
  call void @__kmpc_free_shared(ptr %cell, i64 24)
  br label %loop
exit:
  call void @__kmpc_free_shared(ptr %cell, i64 24)
  ret void
}

; CHECK-LABEL: define void @piles_up
; CHECK-NOT: alloca
; NOTE: `piled` (8 bytes) stays globalized: it may be allocated again before it is freed
define void @piles_up(i1 %again) {
entry:
  br label %loop
loop:
  %piled = call ptr @__kmpc_alloc_shared(i64 8)
  br i1 %again, label %loop, label %exit
exit:
  call void @__kmpc_free_shared(ptr %piled, i64 8)
  ret void
}

; CHECK-LABEL: define void @misses_an_exit
; CHECK-NOT: alloca
; NOTE: `leaked` (8 bytes) stays globalized: it is not freed on every exit
define void @misses_an_exit(i1 %early) {
  %leaked = call ptr @__kmpc_alloc_shared(i64 8)
  br i1 %early, label %out, label %tidy
tidy:
  call void @__kmpc_free_shared(ptr %leaked, i64 8)
  br label %out
out:
  ret void
}

define internal void @release(ptr %p) {
  call void @__kmpc_free_shared(ptr %p, i64 8)
  ret void
}

; CHECK-LABEL: define void @unfit
; CHECK-NOT: alloca
; NOTE: `handed` (8 bytes) stays globalized: the free in `release` does not match
; NOTE: `resized` (8 bytes) stays globalized: the free in `unfit` does not match
; NOTE: `counter` (8 bytes) stays globalized: an atomic or target operation
; NOTE: `cast` (8 bytes) stays globalized: an atomic or target operation
; NOTE: `open` (variable size) stays globalized: its size has no known bound
; NOTE: `negative` (variable size) stays globalized
; NOTE: `huge` (at most 17179869180 bytes) stays globalized: the frames would exceed `stack-limit`
define void @unfit(i64 %n, i32 %m) {
  %handed = call ptr @__kmpc_alloc_shared(i64 8)
  call void @release(ptr %handed)
  %resized = call ptr @__kmpc_alloc_shared(i64 8)
  call void @__kmpc_free_shared(ptr %resized, i64 16)
  %counter = call ptr @__kmpc_alloc_shared(i64 8)
  %old = atomicrmw add ptr %counter, i64 1 monotonic
  call void @__kmpc_free_shared(ptr %counter, i64 8)
  %cast = call ptr @__kmpc_alloc_shared(i64 8)
  %shared = addrspacecast ptr %cast to ptr addrspace(3)
  call void @__kmpc_free_shared(ptr %cast, i64 8)
  %open = call ptr @__kmpc_alloc_shared(i64 %n)
  call void @__kmpc_free_shared(ptr %open, i64 %n)
  %capped = call i64 @llvm.smin.i64(i64 %n, i64 32)
  %negative = call ptr @__kmpc_alloc_shared(i64 %capped)
  call void @__kmpc_free_shared(ptr %negative, i64 %capped)
  %wide = zext i32 %m to i64
  %bytes = mul i64 %wide, 4
  %huge = call ptr @__kmpc_alloc_shared(i64 %bytes)
  call void @__kmpc_free_shared(ptr %huge, i64 %bytes)
  ret void
}

; CHECK-LABEL: define void @crowded
; CHECK-NEXT: alloca [30000 x i8]
; CHECK-NEXT: alloca [252 x i8]
; CHECK-NOT: alloca
; CHECK: %large = call
; NOTE: `large` (40000 bytes) stays globalized: the frames would exceed `stack-limit`
; NOTE: `bounded` (at most 252 bytes) moved to the stack
define void @crowded(i64 %n) {
  %large = call ptr @__kmpc_alloc_shared(i64 40000)
  %medium = call ptr @__kmpc_alloc_shared(i64 30000)
  %count = and i64 %n, 63
  %bytes = shl i64 %count, 2
  %bounded = call ptr @__kmpc_alloc_shared(i64 %bytes)
  call void @__kmpc_free_shared(ptr %bounded, i64 %bytes)
  call void @__kmpc_free_shared(ptr %medium, i64 30000)
  call void @__kmpc_free_shared(ptr %large, i64 40000)
  ret void
}

; CHECK-LABEL: define internal void @below_recursion
; CHECK-NOT: alloca
; NOTE: `deep` (8 bytes) stays globalized: the stack has no known bound
define internal void @below_recursion() {
  %deep = call ptr @__kmpc_alloc_shared(i64 8)
  call void @__kmpc_free_shared(ptr %deep, i64 8)
  ret void
}

define void @recursion() {
  call void @below_recursion()
  call void @recursion()
  ret void
}

; CHECK-LABEL: define internal void @never_called
; CHECK-NOT: alloca
; NOTE: `idle` (8 bytes) stays globalized: no kernel or exported function reaches it
define internal void @never_called() {
  %idle = call ptr @__kmpc_alloc_shared(i64 8)
  call void @__kmpc_free_shared(ptr %idle, i64 8)
  ret void
}
