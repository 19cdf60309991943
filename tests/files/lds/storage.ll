; A kernel keeps less of its variables only where the rules offer it, and no rule can offer what is illegal.
; RUN: printf 'format = 1\n[lds]\nleast-saving = 0\n' > %t.toml
; RUN: eqopt %s --mcpu gfx90a --cost %t.toml -S --rules lds -o %t.ll && FileCheck %s < %t.ll && llc-22 -mcpu=gfx90a %t.ll -o /dev/null
; RUN: frame() { eqopt %s --mcpu gfx90a --cost %t.toml -S --rules lds --without $1 --report %t.json -o /dev/null && grep -A1 "\"kernel\": \"$2\"" %t.json | grep ": $3,"; } && \
; RUN: frame lds-overlay phases 12 && frame lds-drop writer 4 && frame lds-trim front 4096 && \
; RUN: frame lds-slot phases 8 && frame lds-slot writer 0 && frame lds-slot front 16
; RUN: sed 's/ :if .*/)/' %S/../../../rules/lds/storage.rules > %t.rules
; RUN: eqopt %s --mcpu gfx90a --cost %t.toml -S --rules %S/../../../rules/lds/addresses.rules,%t.rules | cmp - %t.ll
target triple = "amdgcn-amd-amdhsa"

@early = internal addrspace(3) global i32 poison, align 4
@late = internal addrspace(3) global float poison, align 4
@always = internal addrspace(3) global i32 poison, align 4
@count = internal addrspace(3) global i32 poison, align 4
@wide = internal addrspace(3) global [1024 x i32] poison, align 4

; Only the overlaid variables lose their types, and they stay apart from the third.
; CHECK-LABEL: @phases(
; CHECK: store i32 %n, ptr addrspace(3) {{.*}} !tbaa {{.*}} !alias.scope [[ALWAYS:![0-9]+]]
; CHECK-NEXT: store i32 %n, ptr addrspace(3) {{.*}}@phases.frame{{.*}}, align {{[0-9]+}}, !alias.scope !{{[0-9]+}}, !noalias [[ALWAYS]]
; CHECK: store float %x, ptr addrspace(3) {{.*}}@phases.frame{{.*}}, align {{[0-9]+}}, !alias.scope !{{[0-9]+}}, !noalias [[ALWAYS]]
define amdgpu_kernel void @phases(ptr addrspace(1) %out, i32 %n, float %x) {
  store i32 %n, ptr addrspace(3) @always, !tbaa !3
  store i32 %n, ptr addrspace(3) @early, !tbaa !3
  call void @sync()
  %a = call i32 @fetch(ptr addrspace(3) @early)
  call void @sync()
  store float %x, ptr addrspace(3) @late, !tbaa !4
  call void @sync()
  %b = load float, ptr addrspace(3) @late, !tbaa !4
  %c = load i32, ptr addrspace(3) @always, !tbaa !3
  store volatile i32 %a, ptr addrspace(1) %out
  store volatile float %b, ptr addrspace(1) %out
  store volatile i32 %c, ptr addrspace(1) %out
  ret void
}

; CHECK: @fetch(ptr addrspace(3) %from)
; CHECK-NEXT: load i32, ptr addrspace(3) %from, align 4{{$}}
define internal i32 @fetch(ptr addrspace(3) noalias %from) {
  %v = load i32, ptr addrspace(3) %from, !tbaa !3
  ret i32 %v
}

; CHECK-LABEL: @writer(
; CHECK-NEXT: call void @note.lds(
define amdgpu_kernel void @writer(i32 %n) {
  call void @note(i32 %n)
  ret void
}

; CHECK-LABEL: @reader(
; CHECK: call void @note(
define amdgpu_kernel void @reader(ptr addrspace(1) %out, i32 %n) {
  call void @note(i32 %n)
  %v = load i32, ptr addrspace(3) @count
  store i32 %v, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @front(ptr addrspace(1) %out, i32 %n) {
  %i = and i32 %n, 3
  %p = getelementptr inbounds i32, ptr addrspace(3) @wide, i32 %i
  store i32 %n, ptr addrspace(3) %p
  %v = load i32, ptr addrspace(3) @wide
  store i32 %v, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: define internal void @note(
; CHECK-NEXT: store
; CHECK-LABEL: define internal void @note.lds(
; CHECK-NEXT: ret void
define internal void @note(i32 %n) {
  store i32 %n, ptr addrspace(3) @count
  ret void
}

define internal void @sync() convergent {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

!0 = !{!"types"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
