//! What the analysis must find, beside the nearest functions for which it must not.

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::samples::parse;
use crate::analysis::values::bounds::Bounds;
use crate::analysis::values::known::Seeds;
use crate::ir::{Function, InstId, Op, Value};

const ANY: (u128, u128) = (0, 255);

/// The range of what `body` returns: as found for all values, and as found for that one with `seeds`.
fn ranges(body: &str, seeds: impl Fn(&Function) -> Seeds) -> [(u128, u128); 2] {
    let body = body.replace(';', "\n");
    let module = parse(&format!("define i8 @f(i8 noundef %n, i8 %maybe_undef, ptr %p) {{\nentry:\n{body}\n}}"));
    let (_, function) = module.definitions().next().unwrap();
    let analyses = FunctionAnalyses::new(&module, function);
    let (ret, _) = function.instructions().find(|(_, inst)| inst.op == Op::Ret).unwrap();
    let (block, place) = analyses.uses().position(ret).unwrap();
    let (result, point) = (function[ret].operands[0], analyses.points().before(block, place));
    [analyses.known(), analyses.known_of([result], seeds(function))]
        .map(|known| known.at(result, point).bounds.unwrap().unsigned)
}

fn unseeded(body: &str) -> [(u128, u128); 2] {
    ranges(body, |_| Seeds::default())
}

fn first_load(function: &Function) -> InstId {
    function.instructions().find(|(_, inst)| matches!(inst.op, Op::Load(_))).unwrap().0
}

#[test]
fn a_counter_stops_at_its_exit_test() {
    let counter = |start: u8, step: i8, test: &str| {
        unseeded(&format!(
            "br label %loop; loop:; %i = phi i8 [{start}, %entry], [%next, %loop]; %next = add i8 %i, {step};
             %again = icmp {test}; br i1 %again, label %loop, label %done; done:; ret i8 %i"
        ))
    };
    assert_eq!(counter(0, 4, "ult i8 %next, 40"), [(36, 36); 2]);
    assert_eq!(counter(0, 4, "ne i8 %next, 40"), [(36, 36); 2]);
    let unrelated = |step, limit| {
        unseeded(&format!(
            "br label %loop; loop:; %i = phi i8 [0, %entry], [%next, %latch]; %stop = load i1, ptr %p;
             br i1 %stop, label %done, label %latch; latch:; %next = add i8 %i, {step};
             %again = icmp ne i8 %next, {limit}; br i1 %again, label %loop, label %never; never:; unreachable;
             done:; ret i8 %i"
        ))
    };
    assert_eq!(unrelated(4, 40), [(0, 36); 2]);
    assert_eq!(unrelated(1, 40), [(0, 39); 2]);
    // These step over the limit.
    assert_eq!(unrelated(4, 41), [(0, 252); 2]);
    assert_eq!(unrelated(3, 40), [ANY; 2]);
}

#[test]
fn the_condition_of_a_select_bounds_its_arms_unless_it_may_be_undef() {
    let clamp = |x| format!("%c = icmp ult i8 {x}, 16; %m = add i8 {x}, 1; %r = select i1 %c, i8 %m, i8 0; ret i8 %r");
    assert_eq!(unseeded(&clamp("%n")), [(0, 16); 2]);
    assert_eq!(unseeded(&clamp("%maybe_undef")), [ANY; 2]);
    assert_eq!(ranges(&clamp("%maybe_undef"), |_| Seeds { ignores_undef: true, ..Seeds::default() }), [ANY, (0, 16)]);
    assert_eq!(unseeded("%c = icmp ult i8 %n, 16; %r = select i1 %c, i8 0, i8 %n; ret i8 %r"), [ANY; 2]);
}

#[test]
fn seeds_bound_what_is_computed_from_them() {
    let body = "%small = and i8 %n, 7; %x = load i8, ptr %p; %r = mul i8 %x, 3; ret i8 %r";
    let bounded = |function: &Function| Seeds {
        bounds: vec![(first_load(function), Bounds::wrapping(8, 2, 9))],
        ..Seeds::default()
    };
    assert_eq!(ranges(body, bounded), [ANY, (6, 27)]);
    let copied = |function: &Function| Seeds {
        copies: [(first_load(function), Value::Inst(InstId::new(0)))].into_iter().collect(),
        ..Seeds::default()
    };
    assert_eq!(ranges(body, copied), [ANY, (0, 21)]);
}

#[test]
fn a_closer_look_carries_a_guard_through_more_steps() {
    let guarded = |last: &str| {
        unseeded(&format!(
            "%a = add i8 %n, 1; %b = add i8 %a, 1; %c = add i8 %b, 1; %d = add i8 %c, 1; %small = icmp ult i8 %n, 8;
             br i1 %small, label %yes, label %no; no:; unreachable; yes:; %r = add i8 {last}, 1; ret i8 %r"
        ))
    };
    assert_eq!(guarded("%b"), [(3, 10); 2]);
    assert_eq!(guarded("%d"), [ANY, (5, 12)]);
}
