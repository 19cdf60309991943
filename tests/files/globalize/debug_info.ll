; With debug info, notes give the source name and line, and a moved variable keeps its record.
; RUN: clang-22 -fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -g -S -emit-llvm \
; RUN:   -Xclang -disable-llvm-passes %S/Inputs/mixed_views.cpp -o %t.ll
; RUN: eqopt %t.ll --prepare --rules globalize -S | FileCheck %s --check-prefix=SHARED
; RUN: eqopt %t.ll --prepare --rules globalize --without join-record --shared-budget 0 -o %t --report %t.json
; RUN: FileCheck %s --check-prefix=NOTE < %t.json
; RUN: clang-22 -fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -g -S -emit-llvm \
; RUN:   -Xclang -disable-llvm-passes %S/Inputs/nested_serial.c -o - | eqopt - --prepare --rules globalize -S | FileCheck %s

; SHARED: [[COPY:%[0-9]+]] = call {{.*}}(ptr addrspace(3) @weights.shared)
; SHARED: [[FLAT:%[0-9]+]] = addrspacecast ptr addrspace(3) [[COPY]] to ptr
; SHARED: #dbg_declare(ptr [[FLAT]],

; CHECK: [[COPY:%[0-9]+]] = call {{.*}} @llvm.launder.invariant.group.p5(
; CHECK: [[FLAT:%[0-9]+]] = addrspacecast ptr addrspace(5) [[COPY]] to ptr
; CHECK: #dbg_declare(ptr [[FLAT]],

; NOTE: "file": "{{.*}}mixed_views.cpp",
; NOTE: "line": 14,
; NOTE-NEXT: `tile` (192 bytes) stays globalized: its address is stored in `team` in `{{.*}}`, line 9, whose address is shared with the workers of the region in `_ZL7row_sumi`, line 18
; NOTE: `weights` (192 bytes) stays globalized: in SPMD mode the store in `_ZL7row_sumi`, line 17 may write only one thread's stack
