; A kernel does not pay for a branch that its constants rule out.
; RUN: eqopt %s --mcpu gfx90a -S --rules lds -o %t.ll
; RUN: llc-22 -mcpu=gfx90a %t.ll -o - | FileCheck %s
; CHECK: .amdhsa_kernel odd_modes
; CHECK-NEXT: .amdhsa_group_segment_fixed_size 64
; CHECK: .amdhsa_kernel any_mode
; CHECK-NEXT: .amdhsa_group_segment_fixed_size 4160
target triple = "amdgcn-amd-amdhsa"
@big = internal addrspace(3) global [1024 x i32] poison, align 4
@small = internal addrspace(3) global [16 x i32] poison, align 4
define internal void @use_big(i32 %n) {
  store volatile i32 %n, ptr addrspace(3) @big
  ret void
}
define internal void @pick(i32 %mode, i32 %n) {
  %c = icmp eq i32 %mode, 4
  br i1 %c, label %y, label %no
y: call void @use_big(i32 %n)
  ret void
no: store volatile i32 %n, ptr addrspace(3) @small
  ret void
}
define amdgpu_kernel void @odd_modes(i32 %n, i1 %f) {
  br i1 %f, label %l, label %j
l: store volatile i32 1, ptr addrspace(3) @small
  br label %j
j: %m = phi i32 [1, %l], [9, %0]
  call void @pick(i32 %m, i32 %n)
  ret void
}
define amdgpu_kernel void @any_mode(i32 %mode) {
  call void @pick(i32 %mode, i32 0)
  ret void
}
