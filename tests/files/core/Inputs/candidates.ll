define i8 @f.left(i8 noundef %a, i8 noundef %b, i8 noundef %c, i8 noundef %d) {
  %left = add i8 %a, %b
  %1 = or i8 %c, %d
  %2 = and i8 %c, %d
  %right = sub i8 %1, %2
  %r = mul i8 %left, %right
  ret i8 %r
}

define i8 @f.right(i8 noundef %a, i8 noundef %b, i8 noundef %c, i8 noundef %d) {
  %1 = or i8 %a, %b
  %2 = and i8 %a, %b
  %left = add i8 %1, %2
  %right = xor i8 %c, %d
  %r = mul i8 %left, %right
  ret i8 %r
}

define i8 @f.wrong(i8 noundef %a, i8 noundef %b, i8 noundef %c, i8 noundef %d) {
  ret i8 %a
}

define void @stranger() {
  ret void
}

define void @in_memory(ptr %p) {
  %x = load i8, ptr %p
  %y = shl i8 %x, 2
  store i8 %y, ptr %p
  ret void
}

define i8 @guarded(i8 %x) {
  %is_positive = icmp sgt i8 %x, 0
  br i1 %is_positive, label %positive, label %other
positive:
  %r = lshr i8 %x, 2
  ret i8 %r
other:
  ret i8 0
}
