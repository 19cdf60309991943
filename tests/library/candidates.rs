//! Expressions that a caller adds, and questions about them.

use eqopt::RuleSet;
use eqopt::egg::Id;
use eqopt::scalar::{Flags, FunctionGraph, Literal, Opcode, Refusal, Type};

use super::{assert_same_results, lift, lower_after, optimizer};
use crate::support::{Run, Scratch, setting, tool};

/// `%same` is `%a` whatever is loaded, and so `%thrice` is `%early`.
const BRANCHES: &str = "@cell = global i32 5
define i32 @f(i32 %a, i32 %b) {
    %early = mul i32 %a, 3
    %is_less = icmp slt i32 %a, %b
    br i1 %is_less, label %left, label %right
left:
    %x = load volatile i32, ptr @cell
    %masked = and i32 %x, %a
    %same = or i32 %masked, %a
    %thrice = mul i32 %same, 3
    ret i32 %thrice
right:
    %y = load volatile i32, ptr @cell
    %sum = add i32 %early, %y
    ret i32 %sum
dead:
    %never = load i32, ptr @cell
    ret i32 %never
}";

const KINDS: &str = "define void @f(i32 %a, i8 %c, float %x, ptr %p, i64 %i, <2 x i32> %v, {i32} %s, i1 %t) {
    ret void
}";

fn offer(graph: &mut FunctionGraph, value: &str, candidate: &str) -> Result<(), Refusal> {
    let (value, candidate) = (graph.add(value)?, graph.add(candidate)?);
    let refined = graph.refine(value, candidate);
    if refined.is_err() {
        assert_eq!(graph.equate(value, candidate), refined);
        assert!(!graph.may_replace(value, candidate));
    }
    refined
}

#[test]
fn a_cheaper_candidate_is_lowered_and_a_dearer_one_is_not() {
    let after = lower_after(BRANCHES, |graph| {
        offer(graph, "%same", "%a").unwrap();
        offer(graph, "%sum", "(sub (add %early (shl %y 1)) %y)").unwrap();
    });
    assert!(!after.contains("%masked") && !after.contains("shl"), "{after}");
    assert_same_results(BRANCHES, &after);
}

#[test]
fn an_equal_with_other_leaves_goes_one_way() {
    let after = lower_after(BRANCHES, |graph| {
        let (thrice, early) = (graph.value("%thrice").unwrap(), graph.value("%early").unwrap());
        graph.equate(thrice, early).unwrap();
        assert!(graph.are_equal(thrice, early) && graph.are_equal(early, thrice));
        assert_eq!(graph.refinements(thrice).collect::<Vec<_>>(), [early]);
        assert_eq!(graph.refinements(early).count(), 0);
    });
    assert!(after.contains("ret i32 %early"), "{after}");
    assert_same_results(BRANCHES, &after);
}

#[test]
fn equals_with_the_same_leaves_are_merged_with_their_users() {
    let mut graph = lift(BRANCHES);
    let [early, sum] = ["%early", "%sum"].map(|name| graph.value(name).unwrap());
    let (candidate, user) =
        (graph.add("(add (shl %a 1) %a)").unwrap(), graph.add("(add %y (add %a (shl %a 1)))").unwrap());
    assert!(!graph.are_equal(sum, user));
    graph.equate(early, candidate).unwrap();
    assert!(graph.are_equal(sum, user));
    assert_eq!(graph.egraph().find(early), graph.egraph().find(candidate));
    assert_eq!(graph.saturate(&optimizer(&RuleSet::new())).rules["candidate"], 1);
}

#[test]
fn a_refinement_goes_one_way_also_in_operands_and_flags() {
    let mut graph = lift(KINDS);
    let mut add = |text| graph.add(text).unwrap();
    let [long, short, long_user, short_user, flagged, plain, other] = [
        "(sub (add %a 7) 7)",
        "%a",
        "(xor (sub (add %a 7) 7) (zext %c))",
        "(xor (zext %c) %a)",
        "(add nsw %a 7)",
        "(add %a 7)",
        "(add %a 8)",
    ]
    .map(&mut add);
    graph.refine(long, short).unwrap();
    for (from, to) in [(long, short), (long_user, short_user), (flagged, plain)] {
        assert!(graph.may_replace(from, to) && !graph.may_replace(to, from) && !graph.are_equal(from, to));
    }
    assert!(!graph.may_replace(plain, other));
}

#[test]
fn two_freezes_of_one_value_are_not_equal() {
    let graph = lift("define i8 @f(i8 %a) {\n%x = freeze i8 %a\n%y = freeze i8 %a\n%r = sub i8 %x, %y\nret i8 %r\n}");
    assert!(!graph.may_replace(graph.value("%x").unwrap(), graph.value("%y").unwrap()));
}

#[test]
fn a_value_that_is_not_available_is_refused() {
    let mut graph = lift(BRANCHES);
    for (value, candidate) in [
        ("%early", "%thrice"),
        ("%sum", "%x"),
        ("%sum", "(add %x %y)"),
        ("%sum", "%never"),
        ("(mul %b 5)", "%y"),
        ("(as i32 0)", "(xor %a %a)"),
    ] {
        assert_eq!(offer(&mut graph, value, candidate), Err(Refusal::Unavailable), "{value} by {candidate}");
    }
}

#[test]
fn a_pinned_operation_is_available_only_after_itself() {
    let mut graph = lift(
        "define i32 @f(i32 %a, i32 %b) {
            %before = add i32 %a, %b
            %quotient = udiv i32 %a, %b
            %frozen = freeze i32 %a
            ret i32 %before
        }",
    );
    assert_eq!(offer(&mut graph, "%before", "(add %quotient 1)"), Err(Refusal::Unavailable));
    assert_eq!(offer(&mut graph, "%quotient", "%frozen"), Err(Refusal::Unavailable));
    let (frozen, a) = (graph.value("%frozen").unwrap(), graph.value("%a").unwrap());
    graph.equate(frozen, a).unwrap();
    assert_ne!(graph.egraph().find(frozen), graph.egraph().find(a));
}

#[test]
fn the_result_of_an_invoke_is_not_available_where_it_unwinds() {
    let mut graph = lift(
        "declare i32 @g()
        define i32 @f(ptr %p) personality ptr null {
            %result = invoke i32 @g() to label %next unwind label %pad
        next:
            %fine = load i32, ptr %p
            ret i32 %fine
        pad:
            %caught = landingpad i32 cleanup
            ret i32 %caught
        }",
    );
    assert_eq!(offer(&mut graph, "(add %caught 1)", "%result"), Err(Refusal::Unavailable));
    assert_eq!(offer(&mut graph, "(add %fine 1)", "%result"), Ok(()));
}

#[test]
fn expressions_take_their_types_from_the_values() {
    let mut graph = lift(KINDS);
    for (text, ty) in [
        ("\u{feff}\t(add %a\r\n (zext %c)) ; widened", "i32"),
        ("(icmp ult %v 7)", "<2 x i1>"),
        ("(as i16 (trunc nuw (lshr %a (sub (width) (log2 8)))))", "i16"),
        ("(fmul fast %x 0.5)", "float"),
        ("(getelementptr inbounds %p %i 4)", "ptr"),
        ("(as %c (sdiv 100 -7))", "i8"),
    ] {
        let class = graph.add(text).unwrap();
        assert_eq!(graph.egraph()[class].data.ty().to_string(), ty);
    }
}

#[test]
fn what_llvm_lacks_or_may_trap_is_refused() {
    let mut graph = lift(KINDS);
    for (text, message) in [
        ("", "exactly one expression"),
        ("%a %a", "exactly one expression"),
        ("%a) (%a", "exactly one expression"),
        ("(add %a", "never closed"),
        ("(add %a ?x)", "unknown value `?x`"),
        ("(add %a %aa)", "did you mean `%a`"),
        ("(ad %a %a)", "did you mean `add`"),
        ("(add %a %c)", "wrong type"),
        ("(add %s %s)", "wrong type"),
        ("(select %t %s %s)", "wrong type"),
        ("(add %a %v)", "LLVM has no `add` from (i32, <2 x i32>) to i32"),
        ("(zext %c)", "a type is open"),
        ("(as i8 (zext %a))", "LLVM has no `zext`"),
        ("(bswap %c)", "LLVM has no `bswap`"),
        ("(getelementptr %p %a)", "LLVM has no `getelementptr`"),
        ("(getelementptr %p %i %i)", "LLVM has no `getelementptr`"),
        ("(add %c 256)", "i8 has no such literal"),
        ("(add %a (log2 %a))", "i32 has no such literal"),
        ("(select nnan %t %a 0)", "cannot have the flags"),
        ("(add %c (shl 1 8))", "is poison"),
        ("(udiv %a %a)", "cannot trap"),
        ("(urem %a 0)", "cannot trap"),
        ("(sdiv %a -1)", "cannot trap"),
        ("(freeze %a)", "cannot be made"),
        (&("(abs ".repeat(100) + "%a" + &")".repeat(100)), "nested deeper"),
    ] {
        let refusal = graph.add(text).unwrap_err().to_string();
        assert!(refusal.contains(message), "{text}: {refusal}");
    }
    assert!(matches!(offer(&mut graph, "%a", "%c"), Err(Refusal::DifferentTypes { .. })));
    assert!(matches!(offer(&mut graph, "(as i8 1)", "(as i8 2)"), Err(Refusal::DifferentConstants { .. })));
}

#[test]
fn the_builder_checks_the_same() {
    let mut graph = lift(KINDS);
    assert!(graph.add("(select %t %s %a)").is_err());
    let [a, s, t] = ["%a", "%s", "%t"].map(|name| graph.value(name).unwrap());
    let (none, foreign, pair) = (Flags::empty(), Id::from(1000), graph.egraph()[s].data.ty());
    let one = graph.add_literal(Literal::new(Type::I32, 1)).unwrap();
    assert_eq!(graph.add_operation(Opcode::Add, Flags::NSW, Type::I32, &[one, a]), graph.add("(add nsw %a 1)"));

    let mut refusal =
        |opcode, flags, ty, operands: &[Id]| graph.add_operation(opcode, flags, ty, operands).unwrap_err();
    assert!(matches!(refusal(Opcode::Add, none, Type::I8, &[a, a]), Refusal::IllTyped { .. }));
    assert!(matches!(refusal(Opcode::Add, none, Type::I32, &[]), Refusal::IllTyped { .. }));
    assert!(matches!(refusal(Opcode::Trunc, none, Type::Int(0), &[a]), Refusal::IllTyped { .. }));
    assert!(matches!(refusal(Opcode::Select, none, pair, &[t, s, s]), Refusal::IllTyped { .. }));
    assert!(matches!(refusal(Opcode::Xor, Flags::NSW, Type::I32, &[a, a]), Refusal::WrongFlags { .. }));
    assert!(matches!(refusal(Opcode::Add, Flags::ANNOTATED, Type::I32, &[a, a]), Refusal::WrongFlags { .. }));
    assert_eq!(refusal(Opcode::Freeze, none, Type::I32, &[a]), Refusal::Freeze);
    assert_eq!(refusal(Opcode::Add, none, Type::I32, &[a, foreign]), Refusal::UnknownClass(foreign));
    for ty in [Type::Void, Type::Int(0), Type::Ptr(0), pair] {
        assert_eq!(graph.add_literal(Literal::new(ty, 1)), Err(Refusal::NoSuchLiteral { ty }));
    }
    assert_eq!(graph.equate(a, foreign), Err(Refusal::UnknownClass(foreign)));
    assert!(!graph.are_equal(foreign, foreign) && graph.refinements(foreign).next().is_none());
}

/// Whatever is accepted must lower to valid code, even if it is circular or false.
#[test]
fn random_claims_keep_every_value_where_it_is_available() {
    let source = "int g(int);
        int f(int a, int b, int *p) {
          int sum = a * 3;
          for (int i = 0; i < b; i++) {
            int x = p[i];
            if (x & 1) sum += g(x * 5 + a) ^ (sum / x);
            else if (g(a * 3 + i) > 7) p[i] = (x | a) - sum % b;
            else sum = (sum ^ x) + g(a + b) * (b ^ a);
          }
          return sum + (a ^ b) * g(sum >> 2);
        }";
    let scratch = Scratch::new();
    let ir = tool("clang-22").args(["-O1", "-S", "-emit-llvm", "-o", "-"]).arg(scratch.write("f.c", source)).succeeds();
    let optimizer = optimizer(&RuleSet::select(["scalar"]).unwrap());
    let (mut accepted, mut unavailable) = (0, 0);
    for seed in 0..setting("EQOPT_CLAIMS", 40) {
        let mut random = fastrand::Rng::with_seed(seed);
        lower_after(&ir, |graph| {
            for step in 0..30 {
                let [value, a, b] = [(); 3].map(|()| Id::from(random.usize(..graph.egraph().nodes().len())));
                let ty = graph.egraph()[a].data.ty();
                let built = random.bool().then(|| graph.add_operation(Opcode::Xor, Flags::empty(), ty, &[a, b]));
                let link = if random.bool() { FunctionGraph::equate } else { FunctionGraph::refine };
                match built.unwrap_or(Ok(a)).and_then(|candidate| link(graph, value, candidate)) {
                    Ok(()) => accepted += 1,
                    Err(refusal) => unavailable += usize::from(refusal == Refusal::Unavailable),
                }
                if step == 20 {
                    graph.saturate(&optimizer);
                }
            }
        });
    }
    assert!(accepted > 100 && unavailable > 100, "{accepted} accepted, {unavailable} unavailable");
}
