; A GPU kernel's loops stay as they are, so its tile is still seen to be rewritten and its frame fits.
; RUN: clang -x hip --cuda-device-only --offload-arch=gfx90a -nogpulib -nogpuinc -O2 -Xclang -disable-llvm-passes \
; RUN:   -c -emit-llvm %S/../lds/Inputs/07_over_limit.hip -o raw.bc
; RUN: eqopt raw.bc --prepare -S --report report.json | grep '\.frame = .* \[49152 x i8\]'
; RUN: grep 'asks for no change' report.json
