// Linking in the heap leaves the compiler able to report errors.
// RUN: clang -O3 -Xclang -disable-llvm-passes -c -emit-llvm %s -o raw.bc
// RUN: not opt -load-pass-plugin %P -passes='default<O1>,pgo-instr-use' -pgo-test-profile-file=missing raw.bc -o out.bc \
// RUN:   2>&1 | grep missing

// A later run shares the heap of an earlier one, unless LLVM has since made that its own.
// RUN: clang -O3 -Xclang -disable-llvm-passes -c -emit-llvm %s -Dproduct=other -o other.bc
// RUN: eqopt raw.bc --prepare -o first.bc
// RUN: llvm-link first.bc other.bc | eqopt - --prepare --only-function other -S | grep -c 'call .*@eqopt.borrow' | grep -x 2
// RUN: opt -passes='internalize,ipsccp,globalopt,deadargelim' -internalize-public-api-list=product first.bc -o local.bc
// RUN: llvm-link local.bc other.bc | eqopt - --prepare --only-function other -S > both.ll
// RUN: grep -c 'call .*@eqopt.borrow' both.ll | grep -x 1 && grep '@other.nest' both.ll

#include "Inputs/product.h"
