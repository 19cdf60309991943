; The module is lowered as it stands. Each variant comes out unchanged, with the reason in the report.
; RUN: eqopt %s --rules lds -o %t.lowered.ll && grep '@k.frame' %t.lowered.ll
; RUN: alone() { cat > %t.ll; eqopt %t.ll -S --rules lds --report %t.json $2 | cmp - <(eqopt %t.ll -S --rules none) && grep "$1" %t.json; } && \
; RUN: with() { grep -v '^;' %s; echo "$1"; } && \
; RUN: alone 'already lowered' < %t.lowered.ll && \
; RUN: opt-22 -passes=amdgpu-lower-module-lds %s -S | alone 'already lowered' && \
; RUN: alone 'relocatable' --relocatable < %s && \
; RUN: alone 'only some functions' --only-function=k < %s && \
; RUN: sed '/^target/a target datalayout = "e-A5"' %s | alone 'data layout' && \
; RUN: sed 's/amdgpu_kernel//' %s | alone 'no kernel' && \
; RUN: sed 's/i32 poison/i32 1/' %s | alone 'initial value' && \
; RUN: sed 's/i32 poison/target("amdgcn.named.barrier", 0) poison/' %s | alone 'named barrier' && \
; RUN: sed 's/@k(.*)/& sanitize_address/' %s | alone 'sanitizer' && \
; RUN: sed 's/@k(/@0(/' %s | alone 'no name' && \
; RUN: with 'define amdgpu_cs void @shader() { ret void }' | alone 'shaders' && \
; RUN: with 'define amdgpu_kernel void @other() "target-cpu"="gfx950" { ret void }' | alone 'several processors' && \
; RUN: with '@w = alias i32, ptr addrspace(3) @v' | alone 'is an alias' && \
; RUN: with '@p = addrspace(1) global ptr addrspace(3) @v' | alone 'in an initializer' && \
; RUN: sed 's/define internal void @quiet().*/declare void @quiet() nocallback memory(none)/' %s | alone 'may define `quiet`' && \
; RUN: sed 's/internal void @quiet/weak void @quiet/' %s | alone 'may define `quiet`' && \
; RUN: sed 's/internal void @quiet/available_externally void @quiet/' %s | alone 'may define `quiet`' && \
; RUN: with 'declare void @far() @hook = global ptr @far' | alone 'may define `far`' && \
; RUN: sed 's/internal addrspace(3) global i32 poison/external addrspace(3) global i32/' %s | alone 'defined in another module' && \
; RUN: sed 's/internal void @write/hidden void @write/' %s | alone '`write` names `v`' && \
; RUN: sed 's/internal void @write/linkonce_odr void @write/' %s | alone '`write` names `v`' && \
; RUN: sed 's/internal void @write/void @write/; s/@write/@__clang_ocl_kern_imp_k/' %s | alone 'imp_k` names `v`' && \
; RUN: with 'define void @entry() { call void @write() ret void }' | alone '`write` names `v`' && \
; RUN: with '@entry = alias void (), ptr @write' | alone '`write` names `v`' && \
; RUN: with '@hook = addrspace(1) constant ptr @write' | alone '`write` names `v`' && \
; RUN: with 'define amdgpu_kernel void @leak(ptr %%p) { store ptr @write, ptr %%p ret void }' | alone '`write` names `v`' && \
; RUN: sed 's/call void @quiet/call void %%argument/' %s | alone 'may come from another module' && \
; RUN: sed 's/amdgcn-amd-amdhsa/nvptx64/' %s | alone '"notes": \[\]'
target triple = "amdgcn-amd-amdhsa"

@v = internal addrspace(3) global i32 poison

define internal void @quiet() { ret void }

define internal void @write() {
  store volatile i32 1, ptr addrspace(3) @v
  ret void
}

define amdgpu_kernel void @k(ptr %argument) "target-cpu"="gfx90a" {
  call void @write()
  call void @quiet()
  ret void
}
