use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use rustc_hash::FxHashMap;

use super::polynomial::{Polynomial, Variable};
use super::*;
use crate::analysis::cache::FunctionAnalyses;
use crate::ir::eval::{Folded, fold};
use crate::ir::{Function, InstId, IntPredicate, Op, Type, Value, samples};
use crate::llvm;

struct NoInvariants;

impl Invariants for NoInvariants {
    fn ahead(&mut self, _: &Region<'_>, _: Value, _: u32) -> Option<Value> {
        None
    }

    fn may_read_table(&self, _: InstId) -> bool {
        false
    }
}

/// The loop of `@f`, and what `@f` passes to `@see`: once in the loop, and once after it.
#[derive(Debug)]
struct Answers {
    counted: CountedLoop,
    parameters: Vec<Parameter>,
    premises: Premises,
    inside: Option<Recurrence>,
    after: Option<Recurrence>,
}

fn with_answers<T>(text: &str, check: impl FnOnce(&Function, Option<Answers>) -> T) -> T {
    let (context, text) = (inkwell::context::Context::create(), format!("declare void @see(...)\n{text}"));
    let module = llvm::Snapshot::take(&llvm::read(&context, "", text.as_bytes()).unwrap().module).module();
    let (_, function) = module.definitions().next().unwrap();
    let analyses = FunctionAnalyses::new(&module, function);
    let [entering, header, latch, exit] = function.layout[..] else { panic!("four blocks") };
    let (exiting, onward) = if function.successors(header).len() == 2 { (header, latch) } else { (latch, header) };
    let edges = LoopEdges { id: 0.into(), header, entering, latch, exiting, onward, exit };
    let mut evolution = ScalarEvolution::new(Region::new(&analyses, [header, latch], &|_| true), NoInvariants);
    let answers = evolution.add_loop(edges, None).map(|(level, premises)| {
        let seen: Vec<_> = function.instructions().flat_map(|(_, inst)| inst.arguments()).copied().collect();
        let (inside, after) = (evolution.at(seen[0], Some(level)), evolution.at(seen[1], None));
        let (counted, parameters) = (evolution.region().loops()[level].clone(), evolution.parameters().to_vec());
        Answers { counted, parameters, premises, inside, after }
    });
    check(function, answers)
}

/// `i` runs from `a`. `test` compares `%it`, which is `i` at the top of the loop or its next value at the bottom.
fn counting(is_rotated: bool, step: &str, test: &str, body: &str) -> String {
    let leave = |it, onward| format!("%go = icmp {}\n br i1 %go, label {onward}, label %exit", test.replace("%it", it));
    let (top, bottom) = match is_rotated {
        true => ("br label %latch".to_owned(), leave("%next", "%header")),
        false => (leave("%i", "%latch"), "br label %header".to_owned()),
    };
    format!(
        "define void @f(i8 %a, i8 %n) {{
          entry: br label %header
          header: %i = phi i8 [%a, %entry], [%next, %latch]\n {top}
          latch: {body}\n call void (...) @see(i16 %seen)\n %next = {step}\n {bottom}
          exit: call void (...) @see(i8 %i)\n ret void
        }}"
    )
}

/// What `@f` passes to `@see`. `None` if it makes poison or runs for too long.
fn run(function: &Function, arguments: [i64; 2]) -> Option<Vec<i128>> {
    let mut values: FxHashMap<_, _> =
        (0..).zip(arguments).map(|(index, value)| (Value::Arg(index), Value::int(Type::I8, value.into()))).collect();
    let (mut from, mut block, mut seen) = (function.entry(), function.entry(), Vec::new());
    while seen.len() < 300 {
        for &id in &function[block].insts {
            let inst = &function[id];
            let operands: Vec<_> =
                inst.operands.iter().map(|operand| *values.get(operand).unwrap_or(operand)).collect();
            match inst.op {
                Op::Phi => {
                    values.insert(id.into(), operands[inst.blocks.iter().position(|&own| own == from)?]);
                }
                Op::Pure(opcode) => {
                    let literals: Vec<_> = operands.iter().map(|operand| operand.as_literal().unwrap()).collect();
                    let Folded::Value(result) = fold(opcode, inst.flags, inst.ty, &literals)? else { return None };
                    values.insert(id.into(), Value::Literal(result));
                }
                Op::Call(_) => seen.push(operands[0].as_int()?),
                Op::Br => {
                    let fails = operands.first().is_some_and(|test| test.as_int() == Some(0));
                    (from, block) = (block, inst.blocks[usize::from(fails)]);
                }
                _ => return Some(seen),
            }
        }
    }
    None
}

fn value_of(form: &Polynomial, counter: i64, parameters: &[Parameter], arguments: [i64; 2]) -> i64 {
    let own = |form: &Polynomial| value_of(form, counter, parameters, arguments);
    form.evaluate(|variable| match variable {
        Variable::Counter(_) => counter as f64,
        Variable::Parameter(index) => match &parameters[index] {
            Parameter::Steps([room, step]) => (own(room) / own(step).max(1)) as f64,
            Parameter::Product(factors) => own(&Polynomial::term(1, factors)) as f64,
            parameter => arguments[usize::from(*parameter == Parameter::Value(Value::Arg(1)))] as f64,
        },
    }) as i64
}

/// The same from the answers. `None` if one is missing or a premise fails.
fn predict(answers: &Answers, arguments: [i64; 2]) -> Option<Vec<i128>> {
    let evaluate = |form: &Polynomial, counter| value_of(form, counter, &answers.parameters, arguments);
    let (inside, after, mut premises) = (answers.inside.as_ref()?, answers.after.as_ref()?, answers.premises.clone());
    premises.rely_on(inside, Some(0), false);
    premises.rely_on(after, None, false);
    let first = evaluate(&answers.counted.lower, 0);
    let end = (first..).find(|&counter| evaluate(&answers.counted.test, counter) < 0)?;
    for claim in &premises.assumptions {
        let mut counters = if claim.scope.is_some() { first..end + i64::from(claim.through_exit) } else { 0..1 };
        if !counters.all(|counter| (claim.min..=claim.max).contains(&evaluate(&claim.value, counter))) {
            return None;
        }
    }
    let each = (first..end).map(|counter| i128::from(evaluate(&inside.value, counter) as i16));
    Some(each.chain([i128::from(evaluate(&after.value, 0) as i8)]).collect())
}

#[test]
fn predictions_hold_wherever_their_premises_do() {
    let flag = || select(&["", "nsw"][..]);
    let step = (select(&["add", "sub"][..]), flag(), select(&["1", "1", "-1", "2", "3", "%n"][..]));
    let test = (select(&IntPredicate::ALL[..]), select(&["%it, %n", "%n, %it", "%it, 100", "%it, -3"][..]));
    let operation = select(&["add", "sub", "mul", "shl", "xor"][..]);
    let body = (operation, flag(), select(&["%n", "%i", "2", "-1"][..]), select(&["sext", "zext", "zext nneg"][..]));
    let argument = || prop_oneof![-4..12i64, 120..128i64, -128..-120i64];
    let arguments = prop::collection::vec([argument(), argument()], 12);
    let compared = Cell::new(0);
    samples::check(600, (any::<bool>(), step, test, body, arguments), |(is_rotated, step, test, body, arguments)| {
        let (operation, flag, operand, extension) = body;
        let flag = if operation == "xor" { "" } else { flag };
        let body = format!("%x = {operation} {flag} i8 %i, {operand}\n %seen = {extension} i8 %x to i16");
        let test = format!("{} i8 {}", format!("{:?}", test.0).to_lowercase(), test.1);
        let text = counting(is_rotated, &format!("{} {} i8 %i, {}", step.0, step.1, step.2), &test, &body);
        with_answers(&text, |function, answers| {
            for &arguments in &arguments {
                let predicted = answers.as_ref().and_then(|answers| predict(answers, arguments));
                let Some(predicted) = predicted else { continue };
                // Only a promise in the IR excuses a run that goes wrong.
                let actual = run(function, arguments);
                if actual.is_some() || !["nsw", "nneg", "shl"].iter().any(|promise| text.contains(promise)) {
                    prop_assert_eq!(Some(predicted), actual, "{:?}\n{}", arguments, text);
                    compared.set(compared.get() + 1);
                }
            }
            Ok(())
        })
    });
    assert!(compared.get() > 200, "only {} runs were compared", compared.get());
}

#[test]
fn a_promise_not_to_wrap_spares_the_premises() {
    let body = "%seen = sext i8 %i to i16";
    for (step, is_free) in [("add nsw i8 %i, 1", true), ("add i8 %i, 1", false)] {
        let answers = with_answers(&counting(false, step, "slt i8 %it, %n", body), |_, answers| answers.unwrap());
        assert_eq!(answers.premises.assumptions.is_empty(), is_free, "{step}");
        assert!(answers.after.unwrap().uses_exit_value && !answers.inside.unwrap().uses_exit_value);
    }
}

#[test]
fn a_loop_that_no_affine_bound_ends_is_not_counted() {
    let uncounted = [
        ("mul i8 %i, 2", "slt i8 %it, %n"),
        ("add i8 %i, %i", "slt i8 %it, 100"),
        ("add nsw i8 %i, 1", "sgt i8 %it, %n"),
        ("add nsw i8 %i, 2", "ne i8 %it, %n"),
        ("add nsw i8 %i, 1", "eq i8 %it, %n"),
    ];
    for (step, test) in uncounted {
        let text = counting(false, step, test, "%seen = sext i8 %i to i16");
        assert!(with_answers(&text, |_, answers| answers.is_none()), "{step}; {test}");
    }
}

#[test]
fn an_iterator_is_counted_by_its_distance_from_its_end() {
    let walk = |predicate| {
        format!(
            "define void @f(ptr %begin, ptr %end) {{
              entry: br label %header
              header: %p = phi ptr [%begin, %entry], [%next, %latch]
                %go = icmp {predicate} ptr %p, %end\n br i1 %go, label %latch, label %exit
              latch: call void (...) @see(ptr %p)\n %next = getelementptr inbounds i32, ptr %p, i64 1\n br label %header
              exit: call void (...) @see(ptr %p)\n ret void
            }}"
        )
    };
    let answers = with_answers(&walk("ne"), |_, answers| answers.unwrap());
    assert_eq!(answers.parameters, [Parameter::Distance { from: Value::Arg(0), to: Value::Arg(1), step: 4 }]);
    let (inside, after) = (answers.inside.unwrap(), answers.after.unwrap());
    assert_eq!((inside.base, inside.value), (Some(Value::Arg(0)), Polynomial::term(4, &[Variable::Counter(0)])));
    assert_eq!(after.value, Polynomial::term(4, &[Variable::Parameter(0)]));
    // Pointers with different bases have no order.
    assert!(with_answers(&walk("ult"), |_, answers| answers.is_none()));
}
