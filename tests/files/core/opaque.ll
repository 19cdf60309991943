; What eqopt does not model comes through a changed function untouched, and debug records follow their values.
; RUN: eqopt %s -S | FileCheck %s

declare void @may_throw(i32)
declare i32 @personality(...)

; CHECK:      #dbg_value(i32 %x, ![[#]], !DIExpression(),
; CHECK-NEXT: %scaled = shl i32 %x, 2, !dbg ![[LINE:[0-9]+]]
; CHECK-NEXT: store i32 %scaled, ptr %p, align 4, !nontemporal
; CHECK-NEXT: call void asm sideeffect "nop", "r"(i32 %x)
; CHECK-NEXT: invoke void @may_throw(i32 %scaled) [ "deopt"(i32 %x) ]
; CHECK:      landingpad { ptr, i32 }
; CHECK:      ![[LINE]] = !DILocation(line: 7,
define void @f(i32 %x, ptr %p) personality ptr @personality !dbg !3 {
  %same = add i32 %x, 0
    #dbg_value(i32 %same, !4, !DIExpression(), !5)
  %scaled = mul i32 %same, 4, !dbg !5
  store i32 %scaled, ptr %p, !nontemporal !{i32 1}
  call void asm sideeffect "nop", "r"(i32 %same)
  invoke void @may_throw(i32 %scaled) [ "deopt"(i32 %same) ] to label %done unwind label %caught
done:
  ret void
caught:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "f.c", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !2, unit: !1, spFlags: DISPFlagDefinition, type: !DISubroutineType(types: !{}))
!4 = !DILocalVariable(name: "same", scope: !3, type: !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed))
!5 = !DILocation(line: 7, scope: !3)
