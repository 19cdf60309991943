; With debug info, notes give the source name and line, and a moved variable keeps its record.
; RUN: clang-22 -fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -g -S -emit-llvm \
; RUN:   -Xclang -disable-llvm-passes %S/Inputs/mixed_views.cpp -o %t.ll
; RUN: eqopt %t.ll --prepare --rules globalize --shared-budget 0 -S --report %t.json | FileCheck %s
; RUN: FileCheck %s --check-prefix=NOTE < %t.json

; CHECK-LABEL: define internal {{.*}} @_ZL7row_sumi(
; CHECK: [[SLOT:%[0-9]+]] = alloca [192 x i8], align 16, addrspace(5)
; CHECK: [[FLAT:%[0-9]+]] = addrspacecast ptr addrspace(5) [[SLOT]] to ptr
; CHECK: #dbg_declare(ptr [[FLAT]],

; NOTE: "file": "{{.*}}mixed_views.cpp",
; NOTE: "line": 14,
; NOTE-NEXT: `tile` (192 bytes) stays globalized: its address is stored in `team` in `{{.*}}`, line 9, whose address is shared with the workers of the region in `_ZL7row_sumi`, line 18
; NOTE: `weights` (192 bytes) moved to the stack
