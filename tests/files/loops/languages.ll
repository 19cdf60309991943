; Rust's iterators and vectors of rows. A row or a last chunk that is short sends the nest to its original code.
; RUN: build() { rustc --edition 2024 -O -g -Ccodegen-units=1 %S/Inputs/iterators.rs "$@"; }; build -o plain && \
; RUN:   EQOPT_FLAGS='--rules loops --count-nests --cost %S/Inputs/ungated.toml' build -o plugin -Cno-prepopulate-passes \
; RUN:   -Clinker-plugin-lto -Clinker=clang-22 -Clink-arg=-fuse-ld=lld \
; RUN:   '-Clink-arg=-Wl,--load-pass-plugin=%P,--lto-newpm-passes=default<O3>'
; RUN: ./plain > plain.txt && ./plugin 2> counts.txt | cmp - plain.txt && FileCheck %s --check-prefix=RUST < counts.txt
; RUST-DAG: zipped{{.*}}: new code ran 1 of 1 times
; RUST-DAG: chunked{{.*}}: new code ran 1 of 3 times; 0 too small, 2 failed a test
; RUST-DAG: paired{{.*}}: new code ran 1 of 4 times
; RUST-DAG: inclusive{{.*}}: new code ran 1 of 3 times
; RUST-DAG: vectors{{.*}}: new code ran 1 of 2 times; 0 too small, 1 failed a test

; Fortran's descriptors. A section that is reversed, strided or empty runs the original code.
; RUN: %S/Inputs/counted %P flang-22 %S/Inputs/descriptors.f90 | FileCheck %s --check-prefix=FORTRAN
; FORTRAN: descriptors.f90:6: {{.*}}: new code ran 1 of 4 times; 1 too small, 2 failed a test

; Below -O3 flang leaves every stride unknown. At -O3 it divides the sum of the later ones by the element's size.
; RUN: for level in -O2 -O3; do %S/Inputs/counted %P flang-22 %S/Inputs/shapes.f90 $level | FileCheck %s --check-prefix=SHAPES || exit; done
; SHAPES-DAG: cube{{.*}}: new code ran 1 of 2 times; 0 too small, 1 failed a test
; SHAPES-DAG: pointed{{.*}}: new code ran 1 of 1 times
; SHAPES-DAG: `stride(target_of, 1)` == 4
; SHAPES-DAG: shapes.f90:19:5: remark: loop left alone
; RUN: %S/Inputs/counted %P flang-22 %S/Inputs/shapes.f90 -O2 | FileCheck %s --check-prefix=ROW
; ROW-DAG: add_row{{.*}}: new code ran 1 of 1 times
; ROW-DAG: extended{{.*}}: new code ran 1 of 1 times
