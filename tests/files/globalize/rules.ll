; The rules and the costs decide.
; RUN: eqopt %s -S --rules globalize | FileCheck %s --check-prefixes=SMALL,LARGE --implicit-check-not=alloca
; RUN: eqopt %s -S --without keep-on-stack | not grep alloca

; RUN: echo '(refine mine (globalized ?v) (stack ?v) :if (stays-in-thread ?v) :if (fits-in ?v 8))' > %t.rules
; RUN: eqopt %s -S --rules %t.rules --report %t.json | FileCheck %s --check-prefix=SMALL --implicit-check-not=alloca
; RUN: grep -q '"mine": 1' %t.json && grep -q 'no rule offers another home' %t.json

; RUN: printf '[globalize]\nstack-byte = 10\n' > %t.toml
; RUN: eqopt %s -S --cost %t.toml --report %t.json | FileCheck %s --check-prefix=SMALL --implicit-check-not=alloca
; RUN: grep -q 'the stack costs no less' %t.json

; Only GPU code is touched.
; RUN: sed 's/nvptx64-nvidia-cuda/x86_64-linux-gnu/' %s | eqopt - -S | not grep alloca

; SMALL: %small = alloca [8 x i8], align 16
; LARGE: %large = alloca [512 x i8], align 16

target triple = "nvptx64-nvidia-cuda"

declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)

define void @f() {
  %small = call ptr @__kmpc_alloc_shared(i64 8)
  %large = call ptr @__kmpc_alloc_shared(i64 512)
  store ptr %small, ptr %large
  call void @__kmpc_free_shared(ptr %large, i64 512)
  call void @__kmpc_free_shared(ptr %small, i64 8)
  ret void
}
