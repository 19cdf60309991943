; flang compiles the command's output, though it has no assembler for inline code.
; RUN: flang-22 -O2 -ffp-contract=off -c -emit-llvm -mllvm -opt-bisect-limit=0 -mllvm -opt-bisect-verbose=0 \
; RUN:   %S/Inputs/product.f90 -o raw.bc
; RUN: eqopt raw.bc --prepare -S -o out.ll && grep -q 'call .*@eqopt.borrow' out.ll
; RUN: flang-22 -O2 raw.bc -o plain && flang-22 -O2 out.ll -o new && ./plain > plain.txt && ./new | cmp - plain.txt

; A program that has its own use for the library's names gets no buffer.
; RUN: (llvm-dis raw.bc -o -; echo '@syscall = global i32 1') > taken.ll
; RUN: eqopt taken.ll --prepare -S -o out.ll && not grep -q '@eqopt.borrow' out.ll
