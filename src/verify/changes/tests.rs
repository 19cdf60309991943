//! Faults that the engine could make, planted in its output.

use inkwell::context::Context;

use super::*;
use crate::ir::{Builder, Type};
use crate::llvm;

const GUARDED: &str = "define i8 @f(i8 noundef %x, i8 noundef %y) {
  %sum = add i8 %x, %y
  %is_safe = icmp ne i8 %y, 0
  br i1 %is_safe, label %divide, label %other
divide:
  %quotient = udiv i8 %sum, %y
  ret i8 %quotient
other:
  ret i8 %sum
}";

const FROZEN: &str = "define i8 @f(i8 %x, i8 %y) {
  %first = freeze i8 %x
  %other = freeze i8 %y
  %second = freeze i8 %x
  %difference = sub i8 %second, %second
  %sum = add i8 %first, %other
  %both = xor i8 %sum, %difference
  ret i8 %both
}";

/// The counts for an edit of a function, as proved and refuted, and whether it was undone.
fn checked(text: &str, edit: impl FnOnce(&mut Function)) -> (usize, usize, bool) {
    let context = Context::create();
    let input = llvm::read(&context, "f.ll", text.as_bytes()).unwrap().module;
    let (mut module, mut round) = (llvm::Snapshot::take(&input).module(), Round::default());
    let (before, id) = (module.functions.raw.clone(), module.function_named("f").unwrap());
    edit(&mut module[id]);
    check_round(&mut module, &before, &mut round).unwrap();
    let Verification { proved, refuted, .. } = round.verification.unwrap();
    (proved, refuted, module.functions.raw == before)
}

#[test]
fn a_fact_counts_only_where_it_holds() {
    assert_eq!(checked(GUARDED, |function| function[InstId::new(5)].operands[0] = Value::Arg(0)), (1, 0, false));
    assert_eq!(checked(GUARDED, |function| function[InstId::new(3)].operands[0] = Value::Arg(0)), (0, 1, true));
}

#[test]
fn a_division_above_its_guard_is_refuted() {
    let hoist = |function: &mut Function| {
        let division = function[BlockId::new(1)].insts.remove(0);
        function[BlockId::new(0)].insts.insert(1, division);
    };
    assert_eq!(checked(GUARDED, hoist), (0, 1, true));
}

#[test]
fn a_new_flag_is_refuted() {
    assert_eq!(checked(GUARDED, |function| function[InstId::new(0)].flags = Flags::NSW), (0, 1, true));
}

#[test]
fn a_freeze_gives_way_only_whole_and_to_one_of_its_own_value() {
    let [first, other, second, difference] = [0, 1, 2, 3].map(InstId::new);
    assert_eq!(checked(FROZEN, |function| function.replace(&[(second, first.into())])), (1, 0, false));
    assert_eq!(checked(FROZEN, |function| function.replace(&[(other, Value::Arg(1))])), (0, 1, true));
    assert!(checked(FROZEN, |function| function.replace(&[(second, other.into())])).2);
    assert!(checked(FROZEN, |function| function[difference].operands[0] = first.into()).2);
}

#[test]
fn a_freeze_gives_way_to_its_operand_only_where_that_is_defined() {
    let thaw = |function: &mut Function| function.replace(&[(InstId::new(3), Value::Arg(0))]);
    let below = |test: &str| {
        format!(
            "define i8 @f(i8 %x, i8 %y) {{
              %first = freeze i8 %x
              %is_five = icmp eq i8 {test}, 5
              br i1 %is_five, label %five, label %other
            five:
              %second = freeze i8 %x
              ret i8 %second
            other:
              ret i8 %first
            }}"
        )
    };
    assert!(!checked(&below("%x"), thaw).2);
    assert!(checked(&below("%y"), thaw).2);
}

#[test]
fn a_freeze_gives_way_to_one_of_an_equal_value() {
    let twins = |operation: &str| {
        format!(
            "define i8 @f(i8 %x, i8 %y) {{
              %one = add i8 %x, %y
              %first = freeze i8 %one
              %other = {operation} i8 %y, %x
              %second = freeze i8 %other
              %both = mul i8 %first, %second
              ret i8 %both
            }}"
        )
    };
    let merge = |function: &mut Function| function.replace(&[(InstId::new(3), InstId::new(1).into())]);
    assert!(!checked(&twins("add"), merge).2);
    assert!(checked(&twins("sub"), merge).2);
}

#[test]
fn the_users_of_a_freeze_must_agree() {
    let text = "define i8 @f() {
      %any = freeze i8 poison
      %zero = sub i8 %any, %any
      ret i8 %zero
    }";
    let split = |function: &mut Function| {
        function[InstId::new(1)].operands = [1, 2].map(|number| Value::int(Type::Int(8), number)).into_iter().collect();
        function.retain(|id| id != InstId::new(0));
    };
    assert!(checked(text, split).2);
}

#[test]
fn a_load_is_reused_only_past_stores_to_other_bytes() {
    let reloading = |offset: u8| {
        format!(
            "define i16 @f(ptr noundef %p, ptr noundef %q) {{
              %far = load i16, ptr %p
              store i8 0, ptr %q
              %near = load i16, ptr %p
              %field = getelementptr inbounds nuw i8, ptr %p, i64 {offset}
              store i8 0, ptr %field
              %last = load i16, ptr %p
              ret i16 %last
            }}"
        )
    };
    let reuse = |load| move |function: &mut Function| function.replace(&[(InstId::new(5), InstId::new(load).into())]);
    assert_eq!(checked(&reloading(2), reuse(2)), (1, 0, false));
    assert!(checked(&reloading(1), reuse(2)).2);
    assert!(checked(&reloading(2), reuse(0)).2);
}

/// A loop whose last instruction but one, `ashr %i, 7`, is 0 if the counter is never negative.
fn counting(start: &str, next: &str) -> String {
    format!(
        "define i8 @f(i8 noundef %n, i8 noundef %m) {{
        entry:
          br label %loop
        loop:
          %i = phi i8 [ {start}, %entry ], [ %next, %loop ]
          %j = phi i8 [ 1, %entry ], [ %down, %loop ]
          %next = {next}
          %down = sub nsw i8 %j, 1
          %more = icmp ne i8 %j, %n
          br i1 %more, label %loop, label %exit
        exit:
          %sign = ashr i8 %i, 7
          ret i8 %sign
        }}"
    )
}

#[test]
fn an_invariant_counts_only_if_every_edge_keeps_it() {
    let clear = |function: &mut Function| function.replace(&[(InstId::new(7), Value::int(Type::Int(8), 0))]);
    assert_eq!(checked(&counting("0", "add nsw i8 %i, 1"), clear), (1, 0, false));
    for (start, next) in [
        ("0", "add i8 %i, 1"),
        ("-1", "add nsw i8 %i, 1"),
        ("%m", "add nsw i8 %i, 1"),
        ("0", "add nsw i8 %i, %m"),
        // It holds while the guess about `%j` stands.
        ("0", "add nsw i8 %i, %j"),
    ] {
        assert_eq!(checked(&counting(start, next), clear), (0, 0, true), "{start}, {next}");
    }
}

#[test]
fn a_value_with_some_undef_bits_is_not_used_twice() {
    let text = "define i8 @f(i8 %x) {
      %half = lshr exact i8 %x, 1
      %even = shl i8 %half, 1
      ret i8 %even
    }";
    let add = |function: &mut Function| {
        let sum = Inst::new(Op::Pure(Opcode::Add), Type::Int(8), vec![InstId::new(0).into(); 2]);
        let sum = Builder::at(function, BlockId::new(0), 1).insert(sum);
        function.replace(&[(InstId::new(1), sum.into())]);
    };
    assert_eq!(checked(text, add), (0, 1, true));
    assert_eq!(checked(&text.replace("(i8 %x)", "(i8 noundef %x)"), add), (1, 0, false));
}

#[test]
fn an_invariant_does_not_hide_undef() {
    let subtract = |function: &mut Function| {
        let counter = InstId::new(1).into();
        let zero = Inst::new(Op::Pure(Opcode::Sub), Type::Int(8), vec![counter, counter]);
        let zero = Builder::at(function, BlockId::new(2), 0).insert(zero);
        function[InstId::new(8)].operands[0] = zero.into();
    };
    assert_eq!(checked(&counting("0", "and i8 %m, 1"), subtract).0, 1);
    assert_eq!(checked(&counting("0", "and i8 undef, 1"), subtract).0, 0);
}

#[test]
fn a_load_may_be_poison_though_the_stored_value_is_not() {
    let text = "define i8 @f(ptr noundef %p, i8 noundef %v) {
      store i8 %v, ptr %p
      %loaded = load i8, ptr %p, !range !{i8 0, i8 10}
      %frozen = freeze i8 %loaded
      ret i8 %frozen
    }";
    let thaw = |function: &mut Function| function.replace(&[(InstId::new(2), InstId::new(1).into())]);
    assert!(matches!(checked(text, thaw), (0, _, true)));
    assert_eq!(checked(&text.replace(", !range !{i8 0, i8 10}", ""), thaw), (1, 0, false));
}
