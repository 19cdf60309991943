; Each way for an address to reach another thread, and its nearest harmless neighbour.
; RUN: eqopt %s --rules globalize --without join-record -S --report %t.json | FileCheck %s
; RUN: FileCheck %s --check-prefix=NOTE < %t.json

target triple = "nvptx64-nvidia-cuda"

@board = internal global ptr null
@latest = internal global ptr null
@table = internal constant [1 x ptr] [ptr @publish]

declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)
declare void @unknown(ptr)
declare void @lends(ptr captures(none))
declare void @borrows(ptr captures(none)) nosync
declare i32 @llvm.nvvm.shfl.sync.down.i32(i32, i32, i32, i32)

define internal void @publish(ptr %p) {
  store ptr %p, ptr @board
  ret void
}

define weak void @replaceable(ptr %p) {
  ret void
}

define linkonce_odr void @set(ptr %holder, ptr %p) {
  store ptr %p, ptr %holder
  ret void
}

define internal void @variadic(i32 %count, ...) {
  ret void
}

; CHECK-LABEL: define void @calls
; CHECK-NEXT: %borrowed = alloca
; CHECK-NEXT: %external = call
; NOTE: `external` (8 bytes) stays globalized: its address is passed to `unknown` in `calls`
; NOTE: `weak` (8 bytes) stays globalized: its address is passed to `replaceable`
; NOTE: `lent` (8 bytes) stays globalized: its address is passed to `lends`
; NOTE: `borrowed` (8 bytes) moved to the stack"
; NOTE: `held` (8 bytes) stays globalized: its address is passed to `borrows`
; NOTE: `unresolved` (8 bytes) stays globalized: its address is passed to an unknown callee
; NOTE: `resolved` (8 bytes) stays globalized: its address is stored in the global `board` in `publish`
; NOTE: `extra` (8 bytes) stays globalized: its address is passed to `variadic`
; NOTE: `bundled` (8 bytes) stays globalized
define void @calls(ptr %callee) {
  %external = call ptr @__kmpc_alloc_shared(i64 8)
  %weak = call ptr @__kmpc_alloc_shared(i64 8)
  %lent = call ptr @__kmpc_alloc_shared(i64 8)
  %borrowed = call ptr @__kmpc_alloc_shared(i64 8)
  %held = call ptr @__kmpc_alloc_shared(i64 8)
  %unresolved = call ptr @__kmpc_alloc_shared(i64 8)
  %resolved = call ptr @__kmpc_alloc_shared(i64 8)
  %extra = call ptr @__kmpc_alloc_shared(i64 8)
  %bundled = call ptr @__kmpc_alloc_shared(i64 8)
  call void @unknown(ptr %external)
  call void @replaceable(ptr %weak)
  call void @lends(ptr %lent)
  store ptr %held, ptr %borrowed
  call void @borrows(ptr %borrowed)
  call void %callee(ptr %unresolved)
  %entry = load ptr, ptr @table
  call void %entry(ptr %resolved)
  call void (i32, ...) @variadic(i32 1, ptr %extra)
  call void @unknown(ptr null) ["deopt"(ptr %bundled)]
  call void @__kmpc_free_shared(ptr %bundled, i64 8)
  call void @__kmpc_free_shared(ptr %extra, i64 8)
  call void @__kmpc_free_shared(ptr %resolved, i64 8)
  call void @__kmpc_free_shared(ptr %unresolved, i64 8)
  call void @__kmpc_free_shared(ptr %held, i64 8)
  call void @__kmpc_free_shared(ptr %borrowed, i64 8)
  call void @__kmpc_free_shared(ptr %lent, i64 8)
  call void @__kmpc_free_shared(ptr %weak, i64 8)
  call void @__kmpc_free_shared(ptr %external, i64 8)
  ret void
}

; CHECK-LABEL: define void @memory
; CHECK-NEXT: %pair = alloca
; CHECK: %first = alloca
; NOTE: `first` (8 bytes) moved to the stack"
; NOTE: `second` (8 bytes) stays globalized: its address is stored in memory that other threads can read in `set`
; NOTE: `inner` (8 bytes) stays globalized: its address is stored in `second` in `memory`, whose address is stored in memory
; NOTE: `swapped` (8 bytes) stays globalized: its address is stored in the global `latest`
define void @memory(ptr %out, i64 %index) {
  %pair = alloca [2 x ptr]
  %copies = alloca [8 x [2 x ptr]]
  %first = call ptr @__kmpc_alloc_shared(i64 8)
  %second = call ptr @__kmpc_alloc_shared(i64 8)
  %inner = call ptr @__kmpc_alloc_shared(i64 8)
  %swapped = call ptr @__kmpc_alloc_shared(i64 8)
  %field = getelementptr i8, ptr %pair, i64 8
  call void @set(ptr %pair, ptr %first)
  call void @set(ptr %field, ptr %second)
  store ptr %inner, ptr %second
  %copy = getelementptr inbounds [2 x ptr], ptr %copies, i64 %index
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %pair, i64 16, i1 false)
  %copied = getelementptr i8, ptr %copies, i64 40
  %loaded = load ptr, ptr %copied
  call void @set(ptr %out, ptr %loaded)
  %old = atomicrmw xchg ptr @latest, ptr %swapped monotonic
  call void @__kmpc_free_shared(ptr %swapped, i64 8)
  call void @__kmpc_free_shared(ptr %inner, i64 8)
  call void @__kmpc_free_shared(ptr %second, i64 8)
  call void @__kmpc_free_shared(ptr %first, i64 8)
  ret void
}

; CHECK-LABEL: define i1 @disguises
; CHECK-NEXT: %cell = alloca
; CHECK-NEXT: %compared = alloca
; NOTE: `compared` (8 bytes) moved to the stack"
; NOTE: `shuffled` (8 bytes) stays globalized: its address is passed to `llvm.nvvm.shfl
; NOTE: `punned` (8 bytes) stays globalized: its address is stored in memory
; NOTE: `packed` (8 bytes) stays globalized: its address is stored in memory
define i1 @disguises(ptr %out, i64 %raw) {
  %cell = alloca ptr
  %compared = call ptr @__kmpc_alloc_shared(i64 8)
  %shuffled = call ptr @__kmpc_alloc_shared(i64 8)
  %punned = call ptr @__kmpc_alloc_shared(i64 8)
  %packed = call ptr @__kmpc_alloc_shared(i64 8)
  %number = ptrtoint ptr %compared to i64
  %same = icmp eq i64 %number, %raw
  %low = ptrtoint ptr %shuffled to i32
  %theirs = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %low, i32 1, i32 31)
  store ptr %punned, ptr %cell
  %upper = getelementptr i8, ptr %cell, i64 4
  %half = load float, ptr %upper
  store float %half, ptr %out
  %record = insertvalue { i32, ptr } poison, ptr %packed, 1
  store { i32, ptr } %record, ptr inttoptr (i64 4096 to ptr)
  call void @__kmpc_free_shared(ptr %packed, i64 8)
  call void @__kmpc_free_shared(ptr %punned, i64 8)
  call void @__kmpc_free_shared(ptr %shuffled, i64 8)
  call void @__kmpc_free_shared(ptr %compared, i64 8)
  ret i1 %same
}
