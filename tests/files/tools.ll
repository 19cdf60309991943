; The unversioned tool names in RUN lines mean LLVM 22, whatever else is installed.
; RUN: opt --version | FileCheck %s
; RUN: clang --version | FileCheck %s
; RUN: echo 'version 14.0' | not FileCheck %s

; CHECK: version 22.
