; New parameters keep debug info valid, under all the default rules and on any number of threads.
; RUN: clang-22 -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -fuse-cuid=none -O2 -g \
; RUN:   -S -emit-llvm %S/Inputs/18_call_shapes.hip -o %t.ll
; RUN: printf 'format = 1\n[lds]\npassed-address = 0\n' > %t.toml
; RUN: eqopt %t.ll --without lds-common-address,lds-clone --cost %t.toml -j 1 -o %t.out.ll && FileCheck %s < %t.out.ll
; RUN: eqopt %t.ll --without lds-common-address,lds-clone --cost %t.toml -j 4 -S | cmp - %t.out.ll
; RUN: llc-22 -mcpu=gfx90a %t.out.ll -filetype=obj -o %t.o && ld.lld-22 -shared %t.o -o %t.so

; CHECK: define internal {{.*}} @_ZL9outer_redj({{.*}}, ptr addrspace(3) {{.*}} !dbg
; CHECK-NEXT: #dbg_value
; CHECK-NEXT: call {{.*}} @_ZL9climb_redj({{.*}}, ptr addrspace(3) {{.*}} !dbg
