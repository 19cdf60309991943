; Each marked kernel gets its own handle, which survives LLVM's passes and reaches the code object's metadata.
; RUN: eqopt %s -o out.ll --report report.json && FileCheck %s < out.ll
; RUN: llc -mcpu=gfx90a out.ll -o - | FileCheck %s --check-prefix=OBJECT
; RUN: opt -O2 out.ll | llc -mcpu=gfx90a | grep -c device_enqueue_symbol | grep -x 3
; RUN: grep -c 'kernel can enqueue' report.json | grep -x 2

; A second run finds nothing to do.
; RUN: eqopt out.ll -o again.ll && diff <(tail -n +2 out.ll) <(tail -n +2 again.ll)

; The rules and the costs decide.
; RUN: eqopt %s --without runtime-handle -S > %t && ! grep 'first.runtime.handle' %t
; RUN: printf '[enqueue]\nblock-address = 0\n' > free.toml
; RUN: eqopt %s --cost free.toml -S > %t && ! grep 'first.runtime.handle' %t
target triple = "amdgcn-amd-amdhsa"

; CHECK: @stages = {{.*}} [ptr addrspacecast (ptr addrspace(1) @__amdgpu_enqueued_kernel.runtime.handle to ptr), ptr @plain]
; CHECK: @made.handle = internal addrspace(1) externally_initialized constant
; CHECK: @llvm.used = {{.*}} [6 x ptr] [ptr @made, {{.*}} ptr @first, {{.*}} ptr @__amdgpu_enqueued_kernel,
; CHECK: @first.runtime.handle = internal addrspace(1) externally_initialized constant { ptr addrspace(1), i32, i32 } zeroinitializer, section ".amdgpu.kernel.runtime.handle"
@stages = internal addrspace(1) constant [2 x ptr] [ptr @0, ptr @plain]
@made.handle = internal addrspace(1) externally_initialized constant { ptr addrspace(1), i32, i32 } zeroinitializer, section ".amdgpu.kernel.runtime.handle"
@llvm.used = appending addrspace(1) global [2 x ptr] [ptr @made, ptr addrspacecast (ptr addrspace(1) @made.handle to ptr)], section "llvm.metadata"

declare i32 @__enqueue_kernel_basic(ptr addrspace(1), i32, ptr addrspace(5), ptr, ptr)

; CHECK: define internal amdgpu_kernel void @first() {{.*}}!associated
define internal amdgpu_kernel void @first() "enqueued-block" {
  ret void
}

define internal amdgpu_kernel void @0() "enqueued-block" {
  ret void
}

define internal amdgpu_kernel void @made() !associated !0 {
  ret void
}

define amdgpu_kernel void @plain() #0 {
  ret void
}

define void @submit(ptr %block) #0 {
  call i32 @__enqueue_kernel_basic(ptr addrspace(1) null, i32 0, ptr addrspace(5) null, ptr %block, ptr null) #0
  ret void
}

; CHECK: define amdgpu_kernel void @direct() {
; CHECK: @submit(ptr addrspacecast (ptr addrspace(1) @first.runtime.handle to ptr))
define amdgpu_kernel void @direct() #0 {
  call void @submit(ptr @first)
  ret void
}

define void @from_table(i32 %stage) #0 {
  %entry = getelementptr ptr, ptr addrspace(1) @stages, i32 %stage
  %block = load ptr, ptr addrspace(1) %entry
  call void @submit(ptr %block)
  ret void
}

; CHECK: define amdgpu_kernel void @indirect({{.*}}) {
define amdgpu_kernel void @indirect(i1 %which, ptr %other, i32 %stage) #0 {
  %callee = select i1 %which, ptr @from_table, ptr %other
  call void %callee(i32 %stage)
  ret void
}

attributes #0 = { "amdgpu-no-default-queue" "amdgpu-no-completion-action" }
!0 = !{ptr addrspace(1) @made.handle}

; OBJECT: .device_enqueue_symbol: first.runtime.handle
; OBJECT: .device_enqueue_symbol: __amdgpu_enqueued_kernel.runtime.handle
; OBJECT: .device_enqueue_symbol: made.handle
; OBJECT-NOT: hidden_default_queue
; OBJECT: .name: plain
; OBJECT: hidden_default_queue
; OBJECT: hidden_completion_action
; OBJECT: .name: direct
; OBJECT: hidden_default_queue
; OBJECT: .name: indirect
