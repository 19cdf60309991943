; A flat access to address 0 of a frame is still an access to LLVM's Attributor.
; RUN: eqopt %s --mcpu gfx90a -S --rules lds -o %t.ll && grep -q 'addrspace(3) null' %t.ll
; RUN: opt-22 -passes=attributor -S %t.ll | FileCheck %s
; CHECK: store i32 %value
; CHECK: call void @put
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [64 x i32] poison

define internal void @put(ptr %cell, i32 %value) noinline {
  store i32 %value, ptr %cell
  ret void
}

define internal i32 @get(i32 %index) noinline {
  %cell = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @a to ptr), i32 %index
  %found = load i32, ptr %cell
  ret i32 %found
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n, i32 %index) {
  call void @put(ptr addrspacecast (ptr addrspace(3) @a to ptr), i32 %n)
  %found = call i32 @get(i32 %index)
  store i32 %found, ptr addrspace(1) %out
  ret void
}
