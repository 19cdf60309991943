
; flang aborts on inline assembly when it compiles bitcode. Its programs always have the C library, so they go through that.

declare i64 @syscall(i64, ...)
declare ptr @__errno_location()

define linkonce_odr hidden i64 @eqopt.system_call(i64 %number, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f) alwaysinline nounwind {
  %errno = call ptr @__errno_location()
  %saved = load i32, ptr %errno, align 4
  %result = call i64 (i64, ...) @syscall(i64 %number, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f)
  store i32 %saved, ptr %errno, align 4
  ret i64 %result
}
