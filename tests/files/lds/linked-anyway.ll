; Nothing shows that the first module will be linked, so it is lowered. The second, which is not, can still call what it
; exports: a function that writes through a pointer, and the copy of an OpenCL kernel.
; RUN: split-file %s %t && eqopt %t/first.ll --mcpu gfx90a -o %t/lowered.ll && FileCheck %s < %t/lowered.ll
; RUN: llvm-link-22 %t/lowered.ll %t/second.ll | llc-22 -mcpu=gfx90a | FileCheck %s --check-prefix=LINKED --implicit-check-not=s_trap
; CHECK: @k.frame
; CHECK-LABEL: define void @put(
; CHECK-NEXT: store
; LINKED: .amdhsa_kernel k
; LINKED-NEXT: .amdhsa_group_segment_fixed_size 4
; LINKED: .amdhsa_kernel caller
; LINKED-NEXT: .amdhsa_group_segment_fixed_size 8

;--- first.ll
target triple = "amdgcn-amd-amdhsa"
@unread = internal addrspace(3) global i32 poison

define void @put(ptr addrspace(3) %cell) noinline {
  store i32 1, ptr addrspace(3) %cell
  ret void
}
define void @__clang_ocl_kern_imp_k() {
  call void @put(ptr addrspace(3) @unread)
  ret void
}
define amdgpu_kernel void @k() {
  call void @put(ptr addrspace(3) @unread)
  ret void
}
;--- second.ll
target triple = "amdgcn-amd-amdhsa"
@own = internal addrspace(3) global i32 poison
declare void @put(ptr addrspace(3))
declare void @__clang_ocl_kern_imp_k()

define amdgpu_kernel void @caller() {
  call void @put(ptr addrspace(3) @own)
  call void @__clang_ocl_kern_imp_k()
  ret void
}
