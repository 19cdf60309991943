; Address 0 is `null` to LLVM, so an LDS pointer cannot stay `nonnull`. A flat one can.
; RUN: eqopt %s --mcpu gfx90a -S --rules lds -o %t.ll && FileCheck %s --implicit-check-not=nonnull < %t.ll
; RUN: opt-22 -O2 -S %t.ll | FileCheck %s --check-prefix=LATER
; CHECK: define {{.*}} @pass({{.*}}, ptr nonnull %flat)
; LATER: atomicrmw
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [64 x i32] poison

define internal nonnull ptr addrspace(3) @pass(ptr addrspace(3) nonnull %shared, ptr nonnull %flat) {
  ret ptr addrspace(3) %shared
}

define amdgpu_kernel void @k(ptr %out, i32 %n) {
  %low = and i32 %n, 7
  %slot = alloca ptr addrspace(3), addrspace(5)
  store ptr addrspace(3) @a, ptr addrspace(5) %slot
  %loaded = load ptr addrspace(3), ptr addrspace(5) %slot, !nonnull !{}, !noundef !{}
  %shared = call nonnull ptr addrspace(3) @pass(ptr addrspace(3) nonnull %loaded, ptr %out)
  %entry = getelementptr i32, ptr addrspace(3) %shared, i32 %low
  %old = atomicrmw add ptr addrspace(3) %entry, i32 1 monotonic
  store i32 %old, ptr %out
  ret void
}
