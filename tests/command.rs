//! The command line on good and bad input.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Run, Scratch, eqopt, tool};

const MODULE: &str = "define i32 @f(i32 %x) {\n  %r = mul i32 %x, 8\n  ret i32 %r\n}\n";
const RULES: &str =
    "; A comment (with a stray parenthesis.\n\n(equal shift (mul ?x ?c)\n  (shl ?x (log2 ?c)) :if (power-of-two ?c))\n";

/// eqopt in a folder that holds `in.ll`.
fn eqopt_in(scratch: &Scratch, arguments: &[&str]) -> Command {
    scratch.write("in.ll", MODULE);
    let mut command = eqopt();
    command.current_dir(scratch.folder()).args(arguments);
    command
}

/// Expects a failed job that leaves the old output alone and says each of `parts`.
#[track_caller]
fn refuses(scratch: &Scratch, arguments: &[&str], parts: &[&str]) {
    scratch.write("out.ll", "precious");
    let message = eqopt_in(scratch, arguments).args(["-o", "out.ll"]).fails_with(1);
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in:\n{message}");
    assert_eq!(scratch.read("out.ll"), "precious");
}

#[test]
fn bad_modules_are_named() {
    let scratch = Scratch::new();
    eqopt_in(&scratch, &["in.ll", "-o", "whole.bc"]).succeeds();
    let bitcode = std::fs::read(scratch.path("whole.bc")).unwrap();
    scratch.write("cut.bc", &bitcode[..bitcode.len() / 2]);
    scratch.write("binary", [0x7f, b'E', b'L', b'F', 0, 0xff]);
    scratch.write("typo.ll", MODULE.replace("mul", "mull"));
    scratch.write("cycle.ll", MODULE.replace("%x, 8", "%r, 8"));
    refuses(&scratch, &["missing.ll"], &["missing.ll", "No such file"]);
    refuses(&scratch, &["cut.bc"], &["cut.bc", "truncated"]);
    refuses(&scratch, &["binary"], &["binary", "neither bitcode nor textual IR"]);
    refuses(&scratch, &["typo.ll"], &["typo.ll:2:", "%r = mull i32"]);
    refuses(&scratch, &["cycle.ll"], &["cycle.ll", "does not verify"]);
    refuses(&scratch, &["in.ll", "--report", "nowhere/report.json"], &["nowhere/report.json"]);
}

#[test]
fn bad_rules_are_shown_with_their_line() {
    let deep = format!("(equal r {}?x{} ?x)", "(abs ".repeat(100_000), ")".repeat(100_000));
    let scratch = Scratch::new();
    for (rule, cause) in [
        ("(equal r (add ?x 0) ?x", "never closed"),
        ("(equal r (add ?x 0) ?x))", "closes nothing"),
        ("(equals r (add ?x 0) ?x)", "did you mean `equal`"),
        ("(equal r (add ?x 0))", "a left and a right side"),
        ("(equal r (mull ?x 1) ?x)", "did you mean `mul`"),
        ("(equal r (add ?x 0) (frob ?x))", "unknown operator `frob`"),
        ("(equal r (add ?x 0) ?x :if (power-of-too ?x))", "unknown guard `power-of-too`; did you mean `power-of-two`"),
        ("(equal r (add ?x) ?x)", "takes 2 operands, not 1"),
        ("(equal r (add exact ?x 0) ?x)", "cannot have the flag"),
        ("(equal r (icmp ?x ?y) true)", "needs a predicate"),
        ("(equal r (add ?x 0) (fneg ?x))", "wrong type"),
        ("(equal r (add ?x 0) (zext (trunc ?x)))", "does not follow from the left side"),
        ("(equal r (add ?x 0) ?y)", "`?y` is unbound"),
        ("(equal r (add ?x 0) (freeze ?x))", "can be matched, but not made"),
        ("(refine r (add (load ?p (store ?v ?q)) 0) (load ?p (store ?v ?q)))", "can be matched, but not made"),
        ("(refine r (load ?p ?m) ?p)", "where a `store` is needed"),
        ("(refine r (phi ?a ?b) ?a)", "`?a` may not exist where"),
        ("(refine r (add (phi ?a ?b) ?c) (phi (add ?a ?c) (add ?b ?c)))", "`?c` may not exist where"),
        ("(refine r (phi (phi ?a ?b) ?b) 0)", "inside another"),
        ("(refine r (add ?x 0) (phi ?x ?x))", "must be on the left side"),
        ("(refine r (extractelement ?v ?i) ?v)", "needs a vector"),
        ("(refine r (add ?x 0) (shufflevector 1 2 0))", "does not follow from the left side"),
        ("(equal r (add ?x 0) (add nsw? ?x 0))", "as optional"),
        ("(equal r (?op ?x 0) ?x :for ?op ())", "from 1 to"),
        ("(equal shift (add ?x 0) ?x)", "duplicate name, first used at bad.rules:3"),
        (&deep, "nested deeper than the limit"),
    ] {
        scratch.write("bad.rules", format!("{RULES}{rule}\n"));
        refuses(&scratch, &["in.ll", "--rules", "bad.rules"], &["bad.rules:5:", "5 | ", cause]);
    }
}

#[test]
fn bad_costs_are_shown_with_their_line() {
    let deep = format!("mul = {}", "[".repeat(100_000));
    let scratch = Scratch::new();
    for (line, cause) in [
        ("mul 3", "expected"),
        ("mull = 3", "did you mean `scalar.mul`"),
        ("mul = -1", "a cost is a number"),
        ("mul = nan", "a cost is a number"),
        ("mul = \"dear\"", "a cost is a number"),
        ("add = 2", "duplicate"),
        (&deep, "recursion"),
    ] {
        scratch.write("bad.toml", format!("[scalar]\nadd = 1\n{line}\n"));
        refuses(&scratch, &["in.ll", "--cost", "bad.toml"], &["bad.toml:3:", "3 | ", cause]);
    }
    scratch.write("future.toml", "format = 2");
    refuses(&scratch, &["in.ll", "--cost", "future.toml"], &["future.toml:1:", "format 1"]);
}

#[test]
fn unknown_names_get_the_near_one() {
    let scratch = Scratch::new();
    refuses(&scratch, &["in.ll", "--rules", "scaler"], &["did you mean `scalar`"]);
    refuses(&scratch, &["in.ll", "--without", "mul-pow3"], &["did you mean `mul-pow2`"]);
    refuses(&scratch, &["in.ll", "--only-function", "g"], &["did you mean `f`"]);
    for usage in [&["in.ll", "--extractor", "gready"][..], &["in.ll", "-j", "0"], &["-S"]] {
        eqopt_in(&scratch, usage).fails_with(2);
    }
}

#[test]
fn files_may_be_saved_in_any_common_way() {
    let scratch = Scratch::new();
    let run = |save: fn(&str) -> String| {
        scratch.write("module.ll", save(MODULE));
        scratch.write("my.rules", save(RULES));
        scratch.write("my.toml", save("base = \"size\"\n\n[scalar]\nmul = 5\n"));
        eqopt_in(&scratch, &["module.ll", "-S", "--rules", "my.rules", "--cost", "my.toml"]).succeeds()
    };
    let clean = run(str::to_owned);
    assert!(clean.contains("shl"));
    assert_eq!(run(|text| format!("\u{feff}\n{}", text.replace(' ', "\t")).replace('\n', "\r\n")), clean);
}

#[test]
fn rules_lists_what_is_loaded() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("mine")).unwrap();
    scratch.write("mine/a.rules", RULES);
    let listing = eqopt_in(&scratch, &["rules", "--rules", "mine,scalar,scalar", "--without", "mul-pow2"]).succeeds();
    let first: Vec<_> = listing.split_whitespace().take(4).collect();
    assert_eq!(first, ["scalar", "shift", "mine/a.rules:3", "(equal"]);
    assert!(listing.contains("xor-cancel") && !listing.contains("mul-pow2"));
    assert_eq!(eqopt_in(&scratch, &["rules", "--rules", "none"]).succeeds(), "");
}

#[test]
fn unpromising_input_gets_a_hint() {
    let scratch = Scratch::new();
    let source = scratch.write("f.c", "int f(int x) { return x * 8; }");
    let hints = |level: &str, flags: &[&str]| {
        let compile = [level, "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm", "-o"];
        tool("clang-22").args(compile).arg(scratch.path("f.bc")).arg(&source).succeeds();
        String::from_utf8(eqopt_in(&scratch, &["f.bc", "-S"]).args(flags).output().unwrap().stderr).unwrap()
    };
    assert!(hints("-O0", &["--prepare"]).contains("optnone"));
    assert!(hints("-O2", &[]).contains("--prepare"));
    assert_eq!(hints("-O2", &["--prepare"]), "");
}

#[test]
fn a_function_that_outgrows_its_budget_keeps_its_gains() {
    let scratch = Scratch::new();
    scratch.write("grow.rules", format!("{RULES}(equal grow (shl ?x #k) (add (add (shl (add ?x 0) #k) 0) 0))\n(equal more (add ?x #c) (add (add ?x 1) (sub #c 1)))"));
    let output = eqopt_in(&scratch, &["in.ll", "-S", "--rules", "grow.rules", "--report", "report.json"]).succeeds();
    assert!(output.contains("shl i32 %x, 3"));
    let report: eqopt::Report = serde_json::from_str(&scratch.read("report.json")).unwrap();
    let function = &report.rounds[0].functions[0];
    assert!(function.changed && function.cost_after < function.cost_before);
    assert_eq!(function.saturation.stop, eqopt::report::Stop::IterationLimit);
    assert!(report.to_string().starts_with("changed 1 of 1 function; scalar cost 3 -> 1; 1 stopped"), "{report}");
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("mine")).unwrap();
    let graph = r#"{"nodes": {"x": {"op": "x", "eclass": "c"}}, "root_eclasses": ["c"]}"#;
    let inputs = [("in.ll", MODULE), ("mine/a.rules", RULES), ("mine/g.json", graph), ("my.toml", "format = 1")];
    inputs.iter().for_each(|(name, text)| _ = scratch.write(name, text));
    fs::hard_link(scratch.path("in.ll"), scratch.path("hard")).unwrap();
    for (link, target) in [("soft", "in.ll"), ("dangling", "new"), ("here", ".")] {
        symlink(target, scratch.path(link)).unwrap();
    }
    for (arguments, cause) in [
        ("in.ll -o new --report new", "-o and --report would both go to `new`"),
        ("in.ll -o new --report mine/../new", "would both"),
        ("in.ll -o here/new --report dangling", "would both"),
        ("in.ll -S --report -", "would both go to standard output"),
        ("in.ll -S --report /dev/stdout", "would both"),
        ("in.ll -o in.ll --report hard", "would both"),
        ("in.ll -o new --report in.ll", "--report would replace an input: it goes to `in.ll`"),
        ("in.ll -o new --report in.ll/.", "replace an input"),
        ("in.ll -o new --report in.ll/", "replace an input"),
        ("in.ll -o soft", "replace an input"),
        ("in.ll -o hard", "replace an input"),
        ("- -o new --report in.ll", "reads standard input"),
        ("in.ll --rules mine --without shift -o mine/a.rules", "replace an input"),
        ("in.ll --cost my.toml -o new --report ./my.toml", "replace an input"),
        ("export in.ll --function f -o in.ll", "replace an input"),
        ("export in.ll --function f --rules mine -o here/mine/a.rules", "replace an input"),
        ("export in.ll --function f --cost my.toml -o my.toml", "replace an input"),
        ("compare mine -o mine/g.json", "replace an input"),
        ("compare in.ll --rules none --rules scalar,mine -o mine/a.rules", "replace an input"),
        ("compare in.ll --cost size --cost my.toml -o my.toml", "replace an input"),
        ("discover in.ll -o hard", "replace an input"),
        ("discover in.ll --cost my.toml -o my.toml", "replace an input"),
    ] {
        let mut command = eqopt_in(&scratch, &arguments.split(' ').collect::<Vec<_>>());
        let message = command.stdin(File::open(scratch.path("in.ll")).unwrap()).fails_with(2);
        assert!(message.contains(cause), "{arguments}: {message}");
        assert!(inputs.iter().all(|(name, text)| scratch.read(name) == *text), "{arguments}");
        assert!(!scratch.path("new").exists(), "{arguments}");
    }
}

#[test]
fn deliberate_outputs_work() {
    let scratch = Scratch::new();
    eqopt_in(&scratch, &["in.ll", "-o", "./in.ll"]).succeeds();
    assert!(scratch.read("in.ll").contains("shl"));
    eqopt_in(&scratch, &["in.ll", "-o", "/dev/null", "--report", "/dev/null"]).succeeds();
    assert!(eqopt_in(&scratch, &["in.ll", "-o", "/dev/null", "--report", "-"]).succeeds().starts_with('{'));
    for _ in 0..2 {
        eqopt_in(&scratch, &["in.ll", "-o", "default", "--report", "speed"]).succeeds();
        eqopt_in(&scratch, &["compare", ".", "--extractors", "tree", "-o", "rows.json"]).succeeds();
    }
    symlink("new.ll", scratch.path("link.ll")).unwrap();
    eqopt_in(&scratch, &["in.ll", "-o", "link.ll"]).succeeds();
    assert!(scratch.read("new.ll").contains("shl"));
    let log = File::options().append(true).open(scratch.write("log", "earlier\n")).unwrap();
    eqopt_in(&scratch, &["in.ll", "-S", "--report", "/dev/stderr"]).stderr(log).succeeds();
    assert!(scratch.read("log").starts_with("earlier\n{"));
}
