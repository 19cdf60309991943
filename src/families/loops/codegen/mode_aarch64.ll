
; The floating-point mode of a thread, for `threads.ll`: FPCR.

define linkonce_odr hidden i64 @eqopt.mode() noinline nounwind {
  %mode = call i64 @llvm.aarch64.get.fpcr()
  ret i64 %mode
}

define linkonce_odr hidden void @eqopt.set.mode(i64 %mode) noinline nounwind {
  call void @llvm.aarch64.set.fpcr(i64 %mode)
  ret void
}
