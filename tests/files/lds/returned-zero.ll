; A function that returns a pointer into a frame at address 0 is no allocator: two of its results can be equal.
; RUN: eqopt %s --mcpu gfx90a -S --rules lds -o %t.ll && grep -q 'addrspace(3) null' %t.ll
; RUN: opt-22 -O2 -S %t.ll | FileCheck %s
; CHECK-NOT: define {{.*}}noalias{{.*}} @row
; CHECK: [[FOUND:%.*]] = load i32
; CHECK: store i32 [[FOUND]], ptr addrspace(1) %out
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [64 x [8 x i32]] poison

define internal ptr @row(i32 %index) noinline {
  %start = getelementptr inbounds [8 x i32], ptr addrspace(3) @a, i32 %index
  %flat = addrspacecast ptr addrspace(3) %start to ptr
  ret ptr %flat
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %i, i32 %j) {
  %first = call ptr @row(i32 %i)
  store i32 1, ptr %first
  %second = call ptr @row(i32 %j)
  store i32 2, ptr %second
  %found = load i32, ptr %first
  store i32 %found, ptr addrspace(1) %out
  ret void
}
