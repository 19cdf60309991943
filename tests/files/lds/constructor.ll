; llc makes kernels that run the constructors and the destructors, and gives them their LDS.
; RUN: eqopt %s --mcpu gfx90a | llc-22 -mcpu=gfx90a | FileCheck %s
; RUN: sed 's/_ctors/_dtors/' %s | eqopt - --mcpu gfx90a | llc-22 -mcpu=gfx90a | FileCheck %s
; RUN: EQOPT_FLAGS='--mcpu gfx90a' clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 -fpass-plugin=%P -S %s -o - | FileCheck %s
; CHECK: setup:
; CHECK-NOT: s_trap
; CHECK: ds_write_b32
; CHECK: ds_read_b32
; CHECK: .amdhsa_kernel amdgcn.device.{{init|fini}}
; CHECK-NEXT: .amdhsa_group_segment_fixed_size 4
target triple = "amdgcn-amd-amdhsa"
@scratch = internal addrspace(3) global i32 poison, align 4
@result = addrspace(1) global i32 0
@llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @setup, ptr null }]
define internal void @setup() {
  store volatile i32 7, ptr addrspace(3) @scratch
  %v = load volatile i32, ptr addrspace(3) @scratch
  store i32 %v, ptr addrspace(1) @result
  ret void
}
define amdgpu_kernel void @k() {
  store volatile i32 1, ptr addrspace(3) @scratch
  ret void
}
