; A frame is too large only by the limit of a known processor. For any other, LDS is left alone.
; RUN: eqopt %s --report %t.json | llc-22 -mcpu=gfx1251 | FileCheck %s && grep '"bytes": 80000' %t.json
; RUN: clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1251 -nogpulib -O2 -Werror -fpass-plugin=%P -S %s -o - | FileCheck %s
; RUN: sed 's/gfx1251/gfx9999/' %s | eqopt - --report %t.json -o /dev/null && grep 'left alone: the processor' %t.json
; RUN: sed 's/"target-cpu"=.*"/nounwind/' %s | eqopt - --report %t.json -o /dev/null && grep 'left alone: the processor' %t.json
; RUN: sed 's/gfx1251/gfx90a/' %s | not eqopt - -o /dev/null 2>&1 | grep 'the limit is 65536'
; CHECK: .amdhsa_group_segment_fixed_size 80000
target triple = "amdgcn-amd-amdhsa"
@tile = internal addrspace(3) global [20000 x i32] poison, align 4
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %i, i32 %j) #0 {
  %p = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  %q = getelementptr i32, ptr addrspace(3) @tile, i32 %j
  store i32 1, ptr addrspace(3) %p
  %v = load i32, ptr addrspace(3) %q
  store i32 %v, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "target-cpu"="gfx1251" }
