; Under --parallel, results are the same bits on any number of threads, and ThreadSanitizer sees no race.
; RUN: EQOPT_FLAGS=--parallel %S/Inputs/dense %P shared -fopenmp -Wl,-rpath,"$(llvm-config --libdir)" | FileCheck %s
; RUN: export OMP_WAIT_POLICY=passive; ./shared.plain 0 1 9 97 300 > plain.txt && \
; RUN:   for threads in 1 2 3 17; do OMP_NUM_THREADS=$threads ./shared 0 1 9 97 300 | cmp - plain.txt || exit; done
; RUN: OMP_NUM_THREADS=3 OMP_DISPLAY_AFFINITY=true ./shared 300 2>&1 | grep 'thread 2'
; RUN: OMP_NUM_THREADS=3 OMP_DISPLAY_AFFINITY=true ./shared 9 2>&1 | not grep 'thread 2'

; CHECK: dense.c:11:{{.*}} shared `i` among threads
; CHECK: dense.c:27:{{.*}} shared `j` among threads
; CHECK: dense.c:34:{{.*}} among threads in a wavefront
; CHECK: dense.c:44:{{.*}} among threads in a wavefront
; CHECK: dense.c:51:{{.*}} among threads in a wavefront

; RUN: EQOPT_FLAGS=--parallel %S/Inputs/dense %P watched -fsanitize=thread -fopenmp \
; RUN:   -Wl,-rpath,"$(llvm-config --libdir)" | grep -c 'among threads' | grep 7
; RUN: ./shared.plain 280 > plain.txt && OMP_WAIT_POLICY=passive OMP_NUM_THREADS=3 \
; RUN:   TSAN_OPTIONS=ignore_noninstrumented_modules=1 setarch -R ./watched 280 | cmp - plain.txt

; Without the option there are none.
; RUN: %S/Inputs/dense %P alone | not grep threads && llvm-nm alone | not grep GOMP
