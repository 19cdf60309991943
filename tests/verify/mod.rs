//! `eqopt verify`, on pairs whose verdicts are known. `refinement::mutants` tries it on random ones.

use eqopt::inkwell::context::Context;
use eqopt::llvm;
use eqopt::verify::{Limits, Verdict, verify};
use rayon::prelude::*;

use crate::support::{Scratch, eqopt};

const PRELUDE: &str = "@one = global i32 0
@two = global i32 0
@squares = constant [4 x i8] [i8 0, i8 1, i8 4, i8 9]
declare i32 @effect(i32)
declare i32 @pure(i32) memory(none) willreturn nounwind
declare void @take(ptr)
";

fn module(signature: &str, body: &str) -> String {
    let (result, rest) = signature.split_once(" (").unwrap();
    format!("{PRELUDE}define {result} @f({rest} {{\n{}\n}}\n", body.replace("; ", "\n"))
}

/// The expected verdict with the name, and the two modules.
fn parse(line: &str) -> (&str, [String; 2]) {
    let [title, signature, bodies] = Vec::from_iter(line.split(" | "))[..] else { panic!("{line}") };
    let (source, target) = bodies.split_once(" => ").unwrap();
    let (other, target) =
        target.strip_prefix('[').and_then(|rest| rest.split_once("] ")).unwrap_or((signature, target));
    (title, [module(signature, source), module(other, target)])
}

fn pairs() -> Vec<&'static str> {
    include_str!("pairs.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

fn verdict(texts: [&String; 2]) -> Verdict {
    let context = Context::create();
    let [source, target] = texts.map(|text| llvm::read(&context, "pair.ll", text.as_bytes()).unwrap().module);
    verify(&source, &target, Limits::default()).unwrap().remove(0).verdict
}

#[test]
fn each_pair_gets_its_verdict() {
    let judge = |line: &&str| {
        let (title, [source, target]) = parse(line);
        let found = verdict([&source, &target]).to_string();
        (!found.starts_with(title.split(' ').next().unwrap())).then(|| format!("{title}: {found}"))
    };
    let wrong: Vec<_> = pairs().par_iter().filter_map(judge).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn no_function_is_refuted_by_itself() {
    let judge = |line: &&str| {
        let (title, texts) = parse(line);
        texts.iter().find(|text| matches!(verdict([text; 2]), Verdict::Refuted(_))).map(|_| title.to_owned())
    };
    assert_eq!(pairs().par_iter().filter_map(judge).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_constant_that_is_handed_out_must_be_the_same() {
    let source = module("ptr ()", "ret ptr @squares");
    assert!(matches!(verdict([&source, &source.replace("i8 9", "i8 8")]), Verdict::Undecided { .. }));
}

#[test]
fn the_command_has_a_status_for_each_verdict() {
    let run = |name: &str, options: &[&str]| {
        let (scratch, line) = (Scratch::new(), pairs().into_iter().find(|line| line.starts_with(name)).unwrap());
        let [source, target] = parse(line).1;
        let files = [scratch.write("source.ll", source), scratch.write("target.ll", target)];
        let output = eqopt().arg("verify").args(files).args(options).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(run("proved fold", &[]), (0, "f: proved\n".to_owned()));
    let expected = "f: refuted; counterexample: %x = i32 2147483647\n  the source returns i1 false\n  the target returns i1 true\n";
    assert_eq!(run("refuted signed wrap", &[]), (1, expected.to_owned()));
    assert_eq!(
        run("refuted wrong from", &["--unroll", "5"]),
        (3, "f: bounded: it holds for runs with up to 5 jumps back\n".to_owned())
    );
    assert_eq!(run("undecided an atomic", &[]), (4, "f: undecided: `atomicrmw` is not modelled\n".to_owned()));
    assert_eq!(run("proved fold", &["--function", "g"]).0, 2);
}
