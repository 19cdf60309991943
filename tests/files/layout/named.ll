; What names an array from outside the kernel keeps its layout. All kernels walk a column of 32 x 32 words.
; RUN: eqopt %s -S --rules layout --report %t.json | FileCheck %s
; RUN: jq -r '.rounds[0].notes[] | "\(.function): \(.message)"' %t.json | FileCheck %s --check-prefix NOTE
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@common = internal addrspace(3) global [1024 x i32] undef
@spelled = internal addrspace(3) global [1024 x i32] undef
@exported = addrspace(3) global [1024 x i32] undef
@short = external addrspace(3) global [1 x i32]
@pool = external addrspace(3) global [0 x i32]

declare void @unknown()

define internal void @walk(ptr addrspace(3) noalias %array) memory(argmem: write) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %cell = getelementptr inbounds [32 x i32], ptr addrspace(3) %array, i32 %x
  store i32 %x, ptr addrspace(3) %cell
  ret void
}

; Each kernel has its own instance of a variable, so one can change while the other stays.
; CHECK: @common = internal
; CHECK: @common.layout = internal addrspace(3) global [{{[0-9]+}} x i8]
; The copy reaches the array by its name, so it cannot promise what the original does.
; CHECK: define internal void @walk.layout(ptr addrspace(3) %array) {
; CHECK-LABEL: @changed(
; CHECK: call void @walk.layout(ptr addrspace(3) @common.layout)
; NOTE: changed: `common` {{padded|swizzled|transposed}}
define ptx_kernel void @changed() "nvvm.reqntid"="32" "target-cpu"="sm_90" {
  call void @walk(ptr addrspace(3) @common)
  ret void
}

; CHECK-LABEL: @unoptimized(
; CHECK: call void @walk(ptr addrspace(3) @common)
define ptx_kernel void @unoptimized() noinline optnone "nvvm.reqntid"="32" "target-cpu"="sm_90" {
  call void @walk(ptr addrspace(3) @common)
  ret void
}

; NOTE-NEXT: in_assembly: {{.*}}: inline assembly names it
define ptx_kernel void @in_assembly() "nvvm.reqntid"="32" "target-cpu"="sm_90" {
  call void @walk(ptr addrspace(3) @spelled)
  call void asm sideeffect "st.shared.u32 [spelled + 128], 1;", ""()
  ret void
}

; NOTE-NEXT: linked: {{.*}}: code that the module does not show may use it
define ptx_kernel void @linked() "nvvm.reqntid"="32" "target-cpu"="sm_90" {
  call void @walk(ptr addrspace(3) @exported)
  call void @unknown()
  ret void
}

; NOTE-NEXT: linked_dynamic: {{.*}}: code that the module does not show may use it
define ptx_kernel void @linked_dynamic() "nvvm.reqntid"="32" "target-cpu"="sm_90" {
  call void @walk(ptr addrspace(3) @pool)
  call void @unknown()
  ret void
}

; NOTE-NEXT: raw: {{.*}}: the kernel has addresses in shared memory that belong to no variable
define ptx_kernel void @raw(i32 %address) "nvvm.reqntid"="32" "target-cpu"="sm_90" {
  call void @walk(ptr addrspace(3) @pool)
  %pointer = inttoptr i32 %address to ptr addrspace(3)
  store i32 0, ptr addrspace(3) %pointer
  ret void
}

define internal void @untouchable(ptr addrspace(3) %array) noinline optnone {
  store i32 0, ptr addrspace(3) %array
  ret void
}

; NOTE-NEXT: calls_optnone: {{.*}}: it is accessed in a function that cannot be copied
define ptx_kernel void @calls_optnone() "nvvm.reqntid"="32" {
  call void @walk(ptr addrspace(3) @common)
  call void @untouchable(ptr addrspace(3) @common)
  ret void
}

; Before PTX 4.1 there is no register with the size of the launch.
; NOTE-NEXT: old: {{.*}}: the kernel cannot learn its size
define ptx_kernel void @old() "nvvm.reqntid"="32" "target-cpu"="sm_50" {
  call void @walk(ptr addrspace(3) @pool)
  ret void
}

; The definition may be larger, so this store does not show that the block has one thread.
; NOTE-NOT: declared_small: {{.*}}registers
define ptx_kernel void @declared_small(ptr %out) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %xy = add i32 %x, %y
  %t = add i32 %xy, %z
  %far = getelementptr i32, ptr addrspace(3) @short, i32 %t
  store i32 0, ptr addrspace(3) %far
  %own = getelementptr i32, ptr addrspace(3) @common, i32 %t
  store i32 %t, ptr addrspace(3) %own
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %neighbour = xor i32 %t, 1
  %theirs = getelementptr i32, ptr addrspace(3) @common, i32 %neighbour
  %first = load i32, ptr addrspace(3) %theirs
  store i32 %first, ptr %out
  ret void
}

; No launch has this shape, so it says nothing.
define ptx_kernel void @oversized() "nvvm.reqntid"="1024,1024,64" {
  call void @walk(ptr addrspace(3) @common)
  ret void
}
