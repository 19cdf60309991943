; The module is lowered as it stands. Each variant comes out unchanged, with the reason in the report.
; RUN: eqopt %s --rules lds -o %t.lowered.ll && grep absolute_symbol %t.lowered.ll
; RUN: alone() { cat > %t.ll; eqopt %t.ll -S --rules lds --report %t.json $2 | cmp - <(eqopt %t.ll -S --rules none) && grep "$1" %t.json; } && \
; RUN: alone 'already lowered' < %t.lowered.ll && \
; RUN: alone 'relocatable' --relocatable < %s && \
; RUN: alone 'only some functions' --only-function=k < %s && \
; RUN: sed '/^target/a target datalayout = "e-A5"' %s | alone 'data layout' && \
; RUN: sed 's/amdgpu_kernel//' %s | alone 'no kernel' && \
; RUN: sed 's/@outside/@__kmpc_target_init/' %s | alone 'OpenMP' && \
; RUN: sed 's/i32 poison/i32 1/' %s | alone 'initial value' && \
; RUN: sed 's/i32 poison/target("amdgcn.named.barrier", 0) poison/' %s | alone 'named barrier' && \
; RUN: sed 's/@k()/@k() sanitize_address/' %s | alone 'sanitizer' && \
; RUN: sed 's/@k()/@0()/' %s | alone 'no name' && \
; RUN: sed '$a define amdgpu_cs void @shader() { ret void }' %s | alone 'shaders' && \
; RUN: sed '$a @w = alias i32, ptr addrspace(3) @v' %s | alone 'is an alias' && \
; RUN: sed '$a @p = addrspace(1) global ptr addrspace(3) @v' %s | alone 'in an initializer' && \
; RUN: sed 's/amdgcn-amd-amdhsa/nvptx64/' %s | alone '"notes": \[\]'
target triple = "amdgcn-amd-amdhsa"

@v = internal addrspace(3) global i32 poison

declare void @outside()

define amdgpu_kernel void @k() {
  store volatile i32 1, ptr addrspace(3) @v
  call void @outside()
  ret void
}
