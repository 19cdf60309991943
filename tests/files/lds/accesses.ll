; Accesses through a table keep their alignment and stay apart. An address in a constant vector stays fixed.
; RUN: eqopt %s -S --rules lds --without lds-kernel-address,lds-clone --report %t.json -o /dev/null
; RUN: grep 'no rule gives `in_vector`' %t.json
; RUN: eqopt %s -S --rules lds --without lds-argument,lds-common-address,lds-slot,lds-clone -o %t.ll && FileCheck %s < %t.ll
; RUN: opt-22 -S -passes=gvn %t.ll | FileCheck %s --check-prefix=FORWARDED
; RUN: llc-22 -mcpu=gfx90a %t.ll -o - | grep ds_write_b128
target triple = "amdgcn-amd-amdhsa"

@a = internal addrspace(3) global [64 x i32] poison, align 4
@b = internal addrspace(3) global [64 x i32] poison, align 4

; CHECK-LABEL: define internal i32 @shared(
; CHECK: store i32 7, {{.*}} align 4, !alias.scope [[A:![0-9]+]], !noalias [[B:![0-9]+]]
; CHECK: store <4 x i32> {{.*}} align 16, !alias.scope [[B]], !noalias [[A]]
; FORWARDED: ret i32 7
define internal i32 @shared(i32 %i) noinline {
  %p = getelementptr i32, ptr addrspace(3) @a, i32 %i
  %q = getelementptr <4 x i32>, ptr addrspace(3) @b, i32 %i
  store i32 7, ptr addrspace(3) %p, align 4
  store <4 x i32> zeroinitializer, ptr addrspace(3) %q, align 4
  %v = load i32, ptr addrspace(3) %p, align 4
  ret i32 %v
}

; CHECK: ret <2 x ptr addrspace(3)> <ptr addrspace(3) {{.*}}null{{.*}}, ptr addrspace(3) {{.*}}null{{.*}}>
define internal <2 x ptr addrspace(3)> @in_vector() {
  ret <2 x ptr addrspace(3)> <ptr addrspace(3) @a, ptr addrspace(3) @b>
}

define amdgpu_kernel void @one(i32 %i) "target-cpu"="gfx90a" {
  %v = call i32 @shared(i32 %i)
  %w = call <2 x ptr addrspace(3)> @in_vector()
  ret void
}

define amdgpu_kernel void @two(i32 %i) {
  %v = call i32 @shared(i32 %i)
  ret void
}
