; An address is computed before a stack slot whose size depends on it.
; RUN: eqopt %s --mcpu gfx90a | llc-22 -mcpu=gfx90a -o /dev/null
; RUN: eqopt %s --mcpu gfx90a -S | FileCheck %s
; CHECK: ptrtoint
; CHECK-NEXT: alloca
target triple = "amdgcn-amd-amdhsa"

@p = internal addrspace(3) global [64 x i32] poison, align 16
@q = internal addrspace(3) global [32 x i32] poison, align 16
@d = external addrspace(3) global [0 x i32], align 4

define amdgpu_kernel void @k1(i32 %i) {
  store volatile i32 1, ptr addrspace(3) @p, align 4
  call void @f(i32 %i)
  ret void
}

define amdgpu_kernel void @k2(i32 %i) {
  store volatile i32 1, ptr addrspace(3) @q, align 4
  call void @f(i32 %i)
  ret void
}

define internal void @f(i32 %i) {
  %a = alloca i32, i32 ptrtoint (ptr addrspace(3) @d to i32), align 4, addrspace(5)
  store volatile i32 0, ptr addrspace(5) %a, align 4
  ret void
}
