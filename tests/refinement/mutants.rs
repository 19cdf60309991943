//! The verifier against the interpreter. It must prove no pair that the interpreter tells apart, and refute no change
//! that the optimizer has made. `EQOPT_MUTANTS` sets the number of functions, and `EQOPT_FIRST_PROGRAM` the first.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use eqopt::inkwell::context::Context;
use eqopt::verify::{Limits, Verdict, verify};
use eqopt::{Optimizer, Options, RuleSet, llvm};
use fastrand::Rng;
use rayon::iter::Either;
use rayon::prelude::*;

use super::patterns::Patterns;
use super::syntax::definitions;
use super::{PRELUDE, Tally, Trial, find_mismatch, generator};
use crate::support::setting;

const INPUTS: u64 = 300;
const STEPS: u32 = 300_000;

/// A word of a row may become any other.
const NEIGHBOURS: &[&[&str]] = &[
    &["add", "sub", "mul", "add nsw", "add nuw", "sub nsw", "mul nuw", "shl", "shl nsw"],
    &["and", "or", "xor", "or disjoint"],
    &["lshr", "ashr", "lshr exact", "udiv", "sdiv", "urem", "srem"],
    &["eq", "ne", "ult", "ule", "ugt", "slt", "sle", "sgt", "samesign ult"],
    &["zext", "sext", "zext nneg"],
    &["trunc", "trunc nuw", "trunc nsw"],
    &["fadd", "fsub", "fadd nnan", "fmul nsz"],
    &["getelementptr", "getelementptr inbounds", "getelementptr nuw"],
    &["nsw", "nuw", "exact", "disjoint", "nneg", "inbounds", "noundef", ""],
    &["0", "1", "-1", "2", "7", "undef", "poison"],
    &["true", "false", "undef"],
];

/// The solver decides more of these, and a pair that it does not decide tests nothing.
fn short_function(name: &str, patterns: &Patterns, rng: &mut Rng) -> String {
    (0..5).map(|_| generator::function(name, patterns, rng.fork())).min_by_key(String::len).unwrap()
}

/// It may not be valid.
fn mutated(function: &str, rng: &mut Rng) -> String {
    let mut words = Vec::from_iter(function.split_inclusive([' ', ',', '\n']).map(str::to_owned));
    let names = Vec::from_iter(
        words
            .iter()
            .filter(|word| word.starts_with('%'))
            .map(|word| word.trim_end_matches([' ', ',', '\n']).to_owned()),
    );
    for _ in 0..words.len() {
        let index = rng.usize(..words.len());
        let (word, end) = words[index].split_at(words[index].len() - 1);
        let other = match NEIGHBOURS.iter().find(|row| !word.is_empty() && row.contains(&word)) {
            Some(row) => rng.choice(*row).unwrap(),
            None if word.starts_with('%') && rng.u8(..4) == 0 => &**rng.choice(&names).unwrap(),
            None => continue,
        };
        if other != word {
            words[index] = format!("{other}{end}");
            break;
        }
    }
    words.concat()
}

/// `None` if the target is not valid.
fn judged(source: &str, target: &str) -> Option<(Verdict, [String; 2])> {
    let (context, mut limits) = (Context::create(), Limits::default());
    (limits.steps, limits.unroll) = (STEPS, 6);
    let read = |text: &str| llvm::read(&context, "mutant.ll", text.as_bytes()).ok().map(|input| input.module);
    let modules = [read(source)?, read(target)?];
    let verdict = verify(&modules[0], &modules[1], limits).unwrap().remove(0).verdict;
    Some((verdict, modules.map(|module| module.to_string())))
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn the_verifier_agrees_with_the_interpreter() {
    let (seed, count) = (setting("EQOPT_SEED", 0), setting("EQOPT_MUTANTS", 60));
    let (patterns, optimizer) = (Patterns::load(), Trial::new(&RuleSet::shipped().unwrap(), &mut Rng::with_seed(seed)));
    let trial = |index: u64| {
        let mut rng = Rng::with_seed(seed << 32 | index);
        let source = format!("{PRELUDE}{}", short_function("f", &patterns, &mut rng));
        let optimized = optimizer.optimize(&source).unwrap().unwrap().0;
        if index.is_multiple_of(10) {
            let (verdict, _) = judged(&source, &optimized).unwrap();
            assert!(!matches!(verdict, Verdict::Refuted(_)), "function {index}: {verdict}\n{source}\n{optimized}");
        }
        let (head, body) = optimized.split_once("define ").unwrap();
        let mutants = std::iter::repeat_with(|| judged(&source, &format!("{head}define {}", mutated(body, &mut rng))));
        let (verdict, [before, after]) = mutants.take(100).flatten().next()?;
        let [old, new] = [&before, &after].map(|text| definitions(text).next().unwrap());
        let mismatch = find_mismatch(old, new, INPUTS, &mut rng, &mut Tally::default());
        assert!(
            verdict != Verdict::Proved || mismatch.is_none(),
            "function {index}: proved, but {mismatch:?}\n{old}\n{new}"
        );
        Some((verdict.to_string().split([':', ';']).next().unwrap().to_owned(), mismatch.is_some()))
    };
    // A long run is too dear to end at its first failure.
    let first = setting("EQOPT_FIRST_PROGRAM", 0);
    let (outcomes, failed): (Vec<_>, Vec<_>) = (first..first + count).into_par_iter().partition_map(|index| {
        catch_unwind(AssertUnwindSafe(|| trial(index))).map_or(Either::Right(index), Either::Left)
    });
    let mut counts = BTreeMap::new();
    for outcome in outcomes.into_iter().flatten() {
        *counts.entry(outcome).or_insert(0) += 1;
    }
    println!("seed {seed}, by verdict and whether the interpreter saw a difference: {counts:?}");
    assert!(failed.is_empty(), "these functions failed: {failed:?}");
    let of = |verdict: &str, differs| counts.get(&(verdict.to_owned(), differs)).copied().unwrap_or(0);
    assert!(of("proved", false) * 10 >= count && of("refuted", true) * 5 >= count, "too few are decided");
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn checking_a_run_refutes_none_of_its_changes() {
    let (seed, count) = (setting("EQOPT_SEED", 0), setting("EQOPT_MUTANTS", 60) / 4);
    let (patterns, mut options) = (Patterns::load(), Options::default());
    options.verify = true;
    let functions = (0..count)
        .map(|index| short_function(&format!("f{index}"), &patterns, &mut Rng::with_seed(seed << 32 | index)));
    let (context, text) = (Context::create(), String::from_iter([PRELUDE.to_owned()].into_iter().chain(functions)));
    let module = llvm::read(&context, "generated.ll", text.as_bytes()).unwrap().module;
    let report = Optimizer::new(&RuleSet::select(["scalar"]).unwrap(), options).unwrap().run(&module).unwrap();
    println!("seed {seed}: {}", report.hints.join("\n"));
    let counts = report.rounds[0].verification.unwrap();
    if report.rounds.iter().any(|round| round.verification.unwrap().refuted > 0) {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("refuted-{seed}.ll"));
        fs::write(&kept, &text).unwrap();
        panic!("refuted: eqopt --rules scalar --verify {}", kept.display());
    }
    assert!(counts.proved > 2 * counts.undecided, "too few are proved");
}
