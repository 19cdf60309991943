//! Each kind of fault, planted by hand in a function that is otherwise the same.

use super::*;

const SUM_OF_ROWS: &str = "define i64 @f(ptr %a, ptr noalias %out, i64 %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr double, ptr %a, i64 %i
  %x = load double, ptr %from
  %y = load double, ptr %out
  %half = fadd double %x, 0.1
  %sum = fadd double %half, %y
  store double %sum, ptr %out
  %square = mul i64 %i, %i
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %last = phi i64 [ 0, %entry ], [ %square, %loop ]
  call void @show(i64 %n)
  ret i64 %last
}
declare void @show(i64)";

fn difference(edits: &[(&str, &str)]) -> Option<String> {
    let read =
        |text: &str| Snapshot::take(&llvm::read(&Context::create(), "", text.as_bytes()).unwrap().module).module();
    let new = edits.iter().fold(SUM_OF_ROWS.to_owned(), |text, (old, new)| text.replace(old, new));
    let (old, new) = (read(SUM_OF_ROWS), read(&new));
    let program = Program { module: &new, libraries: &[], old_functions: usize::MAX };
    let [old, new] = [&old, &new].map(|module| module.definitions().next().unwrap().1);
    run_trials(program, old, new).difference
}

#[test]
fn a_harmless_change_passes() {
    assert_eq!(difference(&[("%half, %y", "%y, %half"), ("icmp slt i64 %next", "icmp ne i64 %next")]), None);
}

#[test]
fn each_fault_is_named() {
    for (edits, cause) in [
        (&[("mul i64 %i, %i", "mul i64 %n, %i")][..], "the two return different values"),
        (
            &[("%x, 0.1", "%y, 0.1"), ("%half, %y", "%half, %x")],
            "the two leave different values at byte 0 of argument 1",
        ),
        (
            &[("  %square =", "  store double %x, ptr %from\n  %square =")],
            "only the new code stores at byte 0 of argument 0",
        ),
        (&[("@show(i64 %n)", "@show(i64 %last)")], "the two differ at a call of `show`"),
        (&[("  call void @show(i64 %n)\n", "")], "the two differ at a call of `show`"),
        (&[("  %square =", "  %q = udiv i64 1, %i\n  %square =")], "the new code has undefined behaviour"),
    ] {
        let found = difference(edits).unwrap_or_default();
        assert!(found.starts_with("with argument 2 = ") && found.contains(cause), "{edits:?}: {found}");
    }
}
