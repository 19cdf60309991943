
; The floating-point mode of a thread, for `threads.ll`: MXCSR without its six status flags.

define linkonce_odr hidden i64 @eqopt.mode() noinline nounwind {
  %slot = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %slot)
  %register = load i32, ptr %slot
  %control = and i32 %register, -64
  %mode = zext i32 %control to i64
  ret i64 %mode
}

define linkonce_odr hidden void @eqopt.set.mode(i64 %mode) noinline nounwind {
  %slot = alloca i32
  %register = trunc i64 %mode to i32
  store i32 %register, ptr %slot
  call void @llvm.x86.sse.ldmxcsr(ptr %slot)
  ret void
}
