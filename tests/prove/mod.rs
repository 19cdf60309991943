//! `eqopt prove`, on the shipped rules and on wrong ones.

use eqopt::RuleSet;
use eqopt::prove::{DEFAULT_STEPS, Verdict, prove};

use crate::support::{Run, Scratch, eqopt, repository, tool};

/// The exit status and the standard output of proving a file with `text`.
fn prove_text(text: &str, options: &[&str]) -> (Option<i32>, String) {
    tool("z3");
    let scratch = Scratch::new();
    let output = eqopt().arg("prove").args(options).arg(scratch.write("mine.rules", text)).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn every_shipped_scalar_rule_is_proved() {
    tool("z3");
    let output = eqopt().arg("prove").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    println!("{text}");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for rule in RuleSet::select(&["default".to_owned()]).unwrap().iter() {
        let verdict = text.lines().find_map(|line| line.strip_prefix(rule.name())?.strip_prefix(' ')).unwrap().trim();
        let expected = match (rule.family(), rule.name()) {
            // These have no right side to prove. `refinement` runs what they compute.
            (_, "sums" | "polynomials" | "bitwise-functions" | "mixed-sums" | "few-bits") => "rests on its decision",
            ("scalar", _) => "proved ",
            _ => "rests on its guards",
        };
        assert!(verdict.starts_with(expected) && !verdict.contains("NOT tested"), "{}: {verdict}", rule.name());
    }
}

#[track_caller]
fn refutes_all(file: &str, at_least: usize, steps: u32) {
    tool("z3");
    let mut rules = RuleSet::new();
    rules.add_text(file, &std::fs::read_to_string(repository("tests/prove").join(file)).unwrap()).unwrap();
    assert!(rules.iter().count() >= at_least);
    let missed = rules.iter().filter_map(|rule| match prove(rule, steps).unwrap() {
        Verdict::Refuted(found) if found.only_reverse == rule.name().starts_with("reverse-") => None,
        verdict => Some(format!("{}: {verdict}", rule.name())),
    });
    assert_eq!(missed.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn subtly_wrong_rules_are_refuted() {
    refutes_all("wrong.rules", 30, DEFAULT_STEPS);
}

#[test]
fn rules_that_are_wrong_only_beyond_the_proof_are_refuted() {
    refutes_all("wrong-when-wide.rules", 15, DEFAULT_STEPS / 5);
}

#[test]
fn a_counterexample_from_testing_is_right_and_always_the_same() {
    let rule = "(refine count-low (sub (mul (add (ctpop ?x) ?y) #c) (mul ?y #c)) (mul (and (ctpop ?x) 15) #c))";
    let [(status, text), (_, again)] = [(); 2].map(|()| prove_text(rule, &[]));
    let [values, again] = [&text, &again].map(|text| text.split_once("REFUTED").unwrap().1);
    assert_eq!((status, values), (Some(1), again));
    let after = |label| values.split_once(label).unwrap().1.lines().next().unwrap().parse::<i16>().unwrap();
    let (count, factor) = (after("?x = i16 ").count_ones() as i16, after("#c = i16 "));
    assert_eq!(after("left gives  i16 "), count.wrapping_mul(factor));
    assert_eq!(after("right gives i16 "), (count & 15).wrapping_mul(factor));
}

#[test]
fn a_width_is_called_tested_only_if_a_sample_passed_the_guards() {
    let verdict = |guard: &str| {
        let rule = format!("(refine r (sub (mul (add ?x #a) #b) (mul #a #b)) (mul ?x #b) :if {guard})");
        prove_text(&rule, &["--steps", "20000"]).1
    };
    let text = verdict("(eq (mul #a #b) 1)");
    assert!(text.contains("; tested at ") && text.contains("48, 63-65, 96, 127-128\n"), "{text}");
    let text = verdict("(ule (width ?x) 32)");
    assert!(text.contains("24, 31-32\n"), "{text}");
    // Nothing passes the second half of this guard, which the solver cannot show at wide types.
    let text = verdict("(or (ule (width ?x) 8) (ne (udiv (mul nuw #a #b) #b) #a))");
    assert!(text.contains("; NOT tested at ") && !text.split("NOT").next().unwrap().contains("64"), "{text}");
}

#[test]
fn a_verdict_states_its_assumptions() {
    for (rule, assumption) in [
        ("(select (icmp eq ?y 0) 7 (and ?x 0)) (urem (and ?x 0) ?y)", "only for constant ?y"),
        ("(and (and ?x 0) #c) (urem (and ?x 0) #c)", "the divisor on the right cannot trap"),
        ("(and (and ?x 0) ?c) (and 0 (log2 ?c))", "only for constant ?c; only where log2 is not of 0"),
        ("(and (and ?x 0) #k) (and 0 (shl 1 #k))", "no computed constant is poison"),
        ("(select true (fneg (as half #c)) ?x) (fmul #c -1.0)", "no NaN or subnormal"),
        ("(icmp ult (as ptr ?p) #q) false", "only for null #q"),
        ("(getelementptr ?p 0 ?s) ?p", "only for constant ?s; only for scales that are sizes of types"),
        ("(getelementptr ?p 0) ?p", "an index as wide as its pointer"),
        ("(trunc (zext ?x)) ?x", "only for some narrower types"),
        ("(select ?c (inttoptr (as i8 ?a)) (inttoptr ?a)) (inttoptr ?a)", "cast to the same object"),
        ("(fmul (as half ?x) 1.0) ?x", "rounding to nearest and no flushing; assumes that a NaN may become any NaN"),
        ("(fneg (fmul (as half ?x) 1.0)) (fneg ?x)", "no other user sees"),
    ] {
        let (status, text) = prove_text(&format!("(refine r {rule})"), &["--steps", "50000"]);
        assert!(status == Some(0) && text.lines().next().unwrap().contains(assumption), "{rule}: {text}");
        assert!(text.ends_with("; 1 under stated assumptions\n"), "{text}");
    }
    let (_, text) =
        prove_text("(equal r (and (add nsw? ?x 1) (add nsw? ?y 1)) (and (add nsw? ?y 1) (add nsw? ?x 1)))", &[]);
    assert!(text.contains("in reverse only where optional flags agree"), "{text}");
}

#[test]
fn a_true_rule_is_listed_with_its_widths() {
    let (status, text) = prove_text("(equal twice (xor (xor ?x -1) -1) ?x)", &[]);
    assert_eq!((status, &*text), (Some(0), "twice  proved at 1-8, 16, 32, 64, 128\n1 proved at every width tried\n"));
}

#[test]
fn the_left_side_can_name_a_type_that_no_variable_has() {
    let rule = "(refine low-bits (as ?t (trunc (shl ?x #k))) 0 :if (uge #k (width ?t)))";
    assert!(prove_text(rule, &[]).1.starts_with("low-bits  proved at 2-8, 16"));
    assert!(prove_text(&rule.replace("uge", "ule"), &[]).1.contains("REFUTED"));
    let error = RuleSet::new().add_text("mine", "(refine r (as ?t (trunc ?x)) ?t)").unwrap_err();
    assert!(error.to_string().contains("names a type"), "{error}");
}

#[test]
fn a_wrong_rule_is_named_with_a_counterexample_and_both_results() {
    let (status, text) = prove_text("\n(refine rounds-down (sdiv (as i8 ?x) 2) (ashr ?x 1))", &[]);
    assert_eq!(status, Some(1));
    assert!(text.starts_with("rounds-down (") && text.contains("mine.rules:2)"), "{text}");
    let (_, values) = text.split_once("counterexample").unwrap();
    let after = |label| values.split_once(label).unwrap().1.lines().next().unwrap().parse::<i8>().unwrap();
    let x = after("?x = i8 ");
    assert_eq!((after("left gives  i8 "), after("right gives i8 ")), (x / 2, x >> 1));
    assert_ne!(x / 2, x >> 1);
    assert!(!text.contains("`refine`"), "{text}");
}

#[test]
fn refine_is_suggested_where_only_the_reverse_fails() {
    let (status, text) = prove_text("(equal cancel (xor (xor ?a ?b) ?b) ?a)", &[]);
    assert!(status == Some(1) && text.contains("write `refine` instead of `equal`"), "{text}");
    assert_eq!(prove_text("(refine cancel (xor (xor ?a ?b) ?b) ?a)", &[]).0, Some(0));
}

#[test]
fn a_proof_over_the_reals_is_labelled() {
    let (status, text) = prove_text("(refine cancel (fsub reassoc nsz (fadd reassoc nsz ?x ?y) ?y) ?x)", &[]);
    assert!(status == Some(0) && text.starts_with("cancel  proved over the reals only\n"), "{text}");
}

#[test]
fn contract_and_arcp_license_their_own_rewrites() {
    let rules = "(refine fuse (fadd contract (fmul contract (as float ?x) ?y) ?z) (fma contract ?x ?y ?z))
        (refine fuse-difference (fsub contract ?z (fmul contract (as float ?x) ?y)) (fma (fneg ?x) ?y ?z))
        (refine invert (fdiv arcp (as float ?x) 3.0) (fmul ?x (fdiv 1.0 3.0)))";
    let (status, text) = prove_text(rules, &[]);
    assert_eq!((status, text.matches("proved over the reals only\n").count() >= 3), (Some(0), true), "{text}");
}

#[test]
fn a_fixed_type_is_named_as_it_is() {
    assert!(prove_text("(equal odd (add (as i24 ?x) 0) ?x)", &[]).1.starts_with("odd  proved at 24\n"));
    let (status, text) = prove_text("(equal wide (add (as i256 ?x) 0) ?x)", &[]);
    assert!(status == Some(1) && text.contains("does not handle i256") && text.contains("1 undecided"), "{text}");
}

#[test]
fn literals_mean_what_they_say_or_are_refused() {
    for ones in ["-0x1", &format!("{:#x}", u128::MAX), &u128::MAX.to_string()] {
        let (_, text) = prove_text(&format!("(equal ones (and (as i128 ?x) {ones}) ?x)"), &[]);
        assert!(text.starts_with("ones  proved at 128\n"), "{text}");
    }
    for (left, reason) in [
        ("(and ?x 0x-1)", "is not a number"),
        ("(and ?x 0x100000000000000000000000000000000)", "at most 128 bits"),
        ("(fadd ?x -1e-999)", "beyond the range"),
        ("(fadd ?x 1e999)", "beyond the range"),
        ("(fadd ?x -0)", "write `0` or `-0.0`"),
        ("(add nsw?? ?x 0)", "unknown flag"),
    ] {
        let error = RuleSet::new().add_text("mine", &format!("(refine odd {left} ?x)")).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_timeout_is_not_a_proof() {
    let (status, text) = prove_text("(refine hard (udiv (mul nuw (as i64 ?x) ?y) ?y) ?x)", &["--steps", "100"]);
    assert!(status == Some(1) && text.contains("UNDECIDED: timed out at width 64"), "{text}");
    assert!(!text.contains("proved"), "{text}");
}

#[test]
fn a_rule_that_never_applies_is_not_proved() {
    let (status, text) = prove_text("(refine idle (add ?x #c) ?x :if (ult #c 0))", &[]);
    assert!(status == Some(1) && text.contains("applies at no width"), "{text}");
}

#[test]
fn other_families_rest_on_their_guards_and_need_no_solver() {
    let text = eqopt().args(["prove", "loops"]).env("PATH", Scratch::new().folder()).succeeds();
    assert!(text.contains("rests on its guards") && !text.contains("proved"), "{text}");
}

#[test]
fn a_missing_solver_names_its_package() {
    let message = eqopt().arg("prove").env("PATH", Scratch::new().folder()).fails_with(1);
    assert!(message.contains("install the package z3"), "{message}");
}
