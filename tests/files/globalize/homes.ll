; Each form appears through its rule and its price alone.

; RUN: clang-22 -fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -g -S -emit-llvm \
; RUN:   -Xclang -disable-llvm-passes %S/Inputs/sweep_overlay.c -o %t.ll
; RUN: eqopt %t.ll --prepare -o %t --report - | FileCheck %s --check-prefix=OVERLAY
; RUN: eqopt %t.ll --prepare --shared-budget 4096 -o %t --report - | FileCheck %s --check-prefix=OVERLAY
; RUN: eqopt %t.ll --prepare --without overlay-buffers --shared-budget 8192 -o %t --report - | FileCheck %s --check-prefix=APART
; RUN: eqopt %t.ll --prepare --without share-in-team -o %t --report - | FileCheck %s --check-prefix=RECORD
; RUN: printf '[globalize]\nshared = 900\n' > %t.toml
; RUN: eqopt %t.ll --prepare --cost %t.toml -o %t --report - | FileCheck %s --check-prefix=RECORD
; RUN: eqopt %t.ll --prepare --without share-in-team,join-record,pass-by-value -o %t --report - | FileCheck %s --check-prefix=NONE
; OVERLAY: `flux_x` (4096 bytes) moved to shared memory, overlaid with `flux_y` and `flux_z`
; OVERLAY: LDS is left alone
; APART: `flux_y` (4096 bytes) is left to LLVM, which moves it to shared memory"
; APART: `flux_z` (4096 bytes) stays globalized: {{.*}} over budget
; RECORD: `flux_x` (4096 bytes) stays globalized in a record
; NONE-COUNT-4: stays globalized: {{.*}} no rule offers another home

; RUN: clang-22 -fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -g -S -emit-llvm \
; RUN:   -Xclang -disable-llvm-passes %S/Inputs/two_contexts.c -o %t.ll
; RUN: eqopt %t.ll --prepare -o %t --report - | FileCheck %s --check-prefix=LEVEL
; RUN: eqopt %t.ll --prepare --without choose-by-level -o %t --report - | FileCheck %s --check-prefix=MIXED
; LEVEL: `copy` (128 bytes) moved to shared memory on the main thread, and moved to the stack inside regions
; MIXED: `copy` (128 bytes) stays globalized

; RUN: clang-22 -fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -g -S -emit-llvm \
; RUN:   -Xclang -disable-llvm-passes %S/Inputs/stack_escape.c -o %t.ll
; RUN: eqopt %t.ll --prepare -o %t --report - | FileCheck %s --check-prefix=SLOTS
; RUN: eqopt %t.ll --prepare --without slot-per-thread -o %t --report - | FileCheck %s --check-prefix=SITE
; RUN: eqopt %t.ll --prepare --without globalize-local -o %t --report - | FileCheck %s --check-prefix=LOCAL
; SLOTS: `coefficient` (a local) is globalized
; SLOTS: `coefficient` (32 bytes) moved to shared memory, with a slot for each of 32 threads
; SITE: `coefficient` (32 bytes) stays globalized
; LOCAL: `coefficient` (a local) stays on the stack, where other threads cannot read it

; RUN: clang-22 -fopenmp --offload-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O3 -g -S -emit-llvm \
; RUN:   -Xclang -disable-llvm-passes %S/Inputs/template_tiles.cpp -o %t.ll
; RUN: eqopt %t.ll --prepare -o %t --report - | FileCheck %s --check-prefix=COPY
; RUN: eqopt %t.ll --prepare --without clone-for-kernels -o %t --report - | FileCheck %s --check-prefix=OPEN
; COPY: `tile` (192 bytes) moved to shared memory, overlaid with `tile`
; OPEN: `tile` (192 bytes) stays globalized: {{.*}} kernels of other modules may reach it
