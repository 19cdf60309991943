; llc must count the unused front of a frame, or it moves the alloca into LDS that is not there.
; RUN: eqopt %s --mcpu gfx90a --rules lds | llc-22 -mcpu=gfx90a | FileCheck %s
; RUN: eqopt %s --mcpu gfx90a --rules lds | opt-22 -O2 | llc-22 -mcpu=gfx90a | FileCheck %s
; CHECK: .amdhsa_group_segment_fixed_size 64032
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [16384 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %stack = alloca [2 x i16], addrspace(5)
  %low = and i32 %n, 7
  %index = add i32 %low, 16000
  %shared = getelementptr i32, ptr addrspace(3) @a, i32 %index
  %old = atomicrmw add ptr addrspace(3) %shared, i32 1 monotonic
  %written = getelementptr inbounds i8, ptr addrspace(5) %stack, i32 %n
  store i8 1, ptr addrspace(5) %written
  %read = getelementptr inbounds i8, ptr addrspace(5) %stack, i32 %old
  %byte = load i8, ptr addrspace(5) %read
  store i8 %byte, ptr addrspace(1) %out
  ret void
}
