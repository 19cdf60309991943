//! `eqopt discover` and the library behind it, on small modules of its own.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use eqopt::discover::{Discovery, Ending, Event, Limits};
use eqopt::inkwell::context::Context;
use eqopt::{Error, Options, RuleSet, llvm};

use crate::support::{Run, Scratch, compile_and_run, eqopt, tool};

/// `(x | 48) - 48` is `x & ~48`, at any width and for any constant.
const SET_THEN_SUBTRACT: &str = "define i32 @set_then_subtract(i32 %x) {
  %set = or i32 %x, 48
  %r = add nsw i32 %set, -48
  ret i32 %r
}
";

const SELF_CANCEL: &str = "define i8 @self_cancel(i8 %a, i8 %b) {
  %mixed = xor i8 %a, %b
  %r = xor i8 %mixed, %b
  ret i8 %r
}
";

/// `(n - 1) & -4`, which `llc` does not find.
const ROUND_DOWN: &str = "define i32 @round_down(i32 noundef %n) {
  %rest = and i32 %n, 3
  %is_whole = icmp eq i32 %rest, 0
  %last = select i1 %is_whole, i32 4, i32 %rest
  %r = sub i32 %n, %last
  ret i32 %r
}
";

fn discover(scratch: &Scratch, module: &str, options: &[&str]) -> Command {
    scratch.write("in.ll", module);
    let mut command = eqopt();
    command.env("PATH", tool("z3").get_envs().find_map(|(_, path)| path).unwrap()).current_dir(scratch.folder());
    command.args(["discover", "in.ll", "-o", "found.rules"]).args(options);
    command
}

/// The rules that are found from nothing, each on one line. They must load beside the shipped ones, and be true.
fn found_in(scratch: &Scratch, module: &str) -> Vec<String> {
    discover(scratch, module, &["--rules", "none"]).succeeds();
    eqopt().current_dir(scratch.folder()).args(["prove", "found.rules"]).succeeds();
    let listed = eqopt().current_dir(scratch.folder()).args(["rules", "--rules", "default,found.rules"]).succeeds();
    let found = listed.lines().filter(|line| line.contains("found.rules:"));
    found.map(|line| line[line.find('(').unwrap()..].to_owned()).collect()
}

fn optimized(scratch: &Scratch, module: &str) -> String {
    scratch.write("other.ll", module);
    eqopt().current_dir(scratch.folder()).args(["other.ll", "-S", "--rules", "found.rules"]).succeeds()
}

#[test]
fn a_rule_covers_other_widths_and_constants_and_keeps_results() {
    let scratch = Scratch::new();
    let rules = found_in(&scratch, SET_THEN_SUBTRACT);
    assert!(matches!(&rules[..], [rule] if rule.contains("(add (or ?x #a) #b)") && rule.contains(":if")), "{rules:?}");

    let function = |name: &str, set: i32, added: i32| {
        format!("define i16 @{name}(i16 %x) {{\n%set = or i16 %x, {set}\n%r = add i16 %set, {added}\nret i16 %r\n}}\n")
    };
    let before = function("fits", 1030, -1030) + &function("fits_not", 1030, -1031);
    let after = optimized(&scratch, &before);
    assert!(after.contains("and i16 %x, -1031") && after.contains("add i16 %set, -1031"), "{after}");
    let driver = scratch.write(
        "main.c",
        r#"int printf(const char *, ...); short fits(short), fits_not(short);
        int main(void) { for (int x = 0; x < 65536; x += 7) printf("%d %d\n", fits(x), fits_not(x)); }"#,
    );
    let [before, after] = [before, after].map(|ir| compile_and_run([&driver, &scratch.write("run.ll", ir)]));
    assert!(before.lines().count() > 9000 && before == after);
}

#[test]
fn a_flag_that_the_proof_needs_stays() {
    let module = "define i1 @f(i32 %a, i32 %b) {
      %sum = add nuw nsw i32 %a, %b
      %r = icmp slt i32 %sum, %a
      ret i1 %r
    }";
    let scratch = Scratch::new();
    let rules = found_in(&scratch, module);
    assert!(matches!(&rules[..], [rule] if rule.contains("(add nsw ?x ?y)")), "{rules:?}");
    assert!(!optimized(&scratch, &module.replace("nuw nsw", "nsw")).contains("add"));
    assert!(optimized(&scratch, &module.replace("nuw nsw", "nuw")).contains("add"));
}

#[test]
fn tempting_wrong_forms_are_refused() {
    // Wrong for a poison operand, for an undef one, and for one value of a product that no test is likely to meet.
    let module = "define i1 @select_is_not_and(i1 %p, i1 %q) {
      %r = select i1 %p, i1 %q, i1 false
      ret i1 %r
    }
    define i8 @triple_may_be_undef(i8 %x, ptr %p) {
      %twice = shl i8 %x, 1
      store i8 %twice, ptr %p
      %r = mul i8 %x, 3
      ret i8 %r
    }
    define i1 @seldom_true(i32 %x) {
      %hash = mul i32 %x, 1540483477
      %high = lshr i32 %hash, 1
      %r = icmp eq i32 %high, 987654321
      ret i1 %r
    }";
    let scratch = Scratch::new();
    found_in(&scratch, module);
    let after = optimized(&scratch, module);
    assert!(after.contains("select i1") && after.contains("mul i8") && !after.contains("ret i1 false"), "{after}");
}

#[test]
fn a_number_that_suits_one_width_does_not_reach_others() {
    // The number in the stored sum is `-int-max` at 64 bits alone, and the solver gives up at 128.
    let module = "target triple = \"x86_64-unknown-linux-gnu\"
    define i64 @f(i64 noundef %x, i1 %c, i64 %y, ptr %out) {
      %low = add i64 %x, -9223372036854775807
      store i64 %low, ptr %out
      %taken = select i1 %c, i64 %y, i64 9223372036854775807
      %r = sub i64 %x, %taken
      ret i64 %r
    }";
    let scratch = Scratch::new();
    found_in(&scratch, module);
    assert!(!optimized(&scratch, module).contains("%taken"));
    let wider = module.replace("i64 9223372036854775807", "i64 18446744073709551615").replace("i64", "i65");
    assert!(optimized(&scratch, &wider).contains("%r = sub i65 %x, %taken"));
}

#[test]
fn a_value_that_is_needed_anyway_is_reused_if_it_is_not_undef() {
    let module = "define i32 @f(i32 %i, i32 noundef %step, ptr %out) {
      %here = mul i32 %i, %step
      store i32 %here, ptr %out
      %before = add i32 %i, -1
      %r = mul i32 %before, %step
      ret i32 %r
    }";
    let scratch = Scratch::new();
    found_in(&scratch, module);
    assert!(optimized(&scratch, module).contains("sub i32 %here, %step"));
    assert_eq!(optimized(&scratch, &module.replace("noundef", "")).matches("mul i32").count(), 2);
}

#[test]
fn what_other_rules_derive_is_dropped() {
    let scratch = Scratch::new();
    let wider = SELF_CANCEL.replace("i8", "i64").replace("@self", "@wide");
    assert_eq!(found_in(&scratch, &format!("{SELF_CANCEL}{wider}")).len(), 1);
    assert!(scratch.read("found.rules").contains("in 2 functions"));

    // It takes two steps of these rules.
    scratch.write(
        "steps.rules",
        "(refine regroup (xor (xor ?a ?b) ?b) (or ?a (xor ?b ?b))) (refine same (or ?a (xor ?b ?b)) ?a)",
    );
    for (options, count) in
        [(&["--rules", "steps.rules"][..], 0), (&["--rules", "steps.rules", "--without", "same"], 1)]
    {
        std::fs::remove_file(scratch.path("found.rules")).unwrap();
        discover(&scratch, SELF_CANCEL, options).succeeds();
        assert_eq!(scratch.read("found.rules").matches("; Gains").count(), count);
    }
}

#[test]
fn the_output_is_ranked_and_the_same_on_any_number_of_threads() {
    let scratch = Scratch::new();
    let absorb = "define i1 @\"new\\0A(refine x\"(i8 %a, i8 %b) {\n%some = and i8 %a, %b\n%all = or i8 %a, %b\n\
                  %r = icmp ugt i8 %some, %all\nret i1 %r\n}\n";
    let module = format!("{SELF_CANCEL}{absorb}");
    assert_eq!(found_in(&scratch, &module).len(), 2);
    let first = scratch.read("found.rules");
    assert!(first.find("`new\\n(refine x`").unwrap() < first.find("`self_cancel`").unwrap(), "{first}");
    discover(&scratch, &module, &["--rules", "none", "-j", "1"]).succeeds();
    assert_eq!(scratch.read("found.rules"), first);
}

/// Finds from one function are taken up one by one, so the first rule is written long before the last.
fn many_finds() -> String {
    let function = |(index, op): (usize, &&str)| {
        format!(
            "%a{index} = {op} i32 %x, {}\n%b{index} = {op} i32 %a{index}, 3\nstore volatile i32 %b{index}, ptr %p\n",
            index + 5
        )
    };
    let body: String =
        ["add", "or", "and", "xor", "mul", "shl", "lshr", "ashr"].iter().enumerate().map(function).collect();
    format!("define void @f(i32 %x, ptr %p) {{\n{body}ret void\n}}\n")
}

#[test]
fn an_interrupt_keeps_what_is_proved() {
    let scratch = Scratch::new();
    let mut child = discover(&scratch, &many_finds(), &["--rules", "none"]).process_group(0).spawn().unwrap();
    while !scratch.path("found.rules").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    // To the child's own group, as a terminal would, so that the solvers get it too.
    tool("bash").args(["-c", &format!("kill -INT -- -{}", child.id())]).succeeds();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let text = scratch.read("found.rules");
    assert!(text.contains("was interrupted") && (1..8).contains(&text.matches("; Gains").count()), "{text}");
    eqopt().arg("prove").arg(scratch.path("found.rules")).succeeds();
    assert_eq!(std::fs::read_dir(scratch.folder()).unwrap().count(), 2);
}

#[test]
fn an_existing_output_outlasts_bad_input_and_an_empty_search() {
    const OLD: &str = "(refine old (xor ?x ?x) 0)";
    let scratch = Scratch::new();
    scratch.write("found.rules", OLD);
    assert!(discover(&scratch, "define nonsense", &[]).fails_with(1).contains("in.ll"));
    assert!(discover(&scratch, SELF_CANCEL, &["missing.ll"]).fails_with(1).contains("missing.ll"));
    assert!(discover(&scratch, SELF_CANCEL, &["--rules", "found.rules"]).fails_with(2).contains("replace an input"));
    assert!(discover(&scratch, SELF_CANCEL, &["--rules", "none"]).env("PATH", "").fails_with(1).contains("z3"));
    discover(&scratch, SELF_CANCEL, &["--budget", "0"]).fails_with(2);
    assert!(discover(&scratch, "", &[]).fails_with(0).contains("found no rule"));
    for limit in [["--budget", "1"], ["--time-limit", "0"]] {
        assert!(
            discover(&scratch, SELF_CANCEL, &["--rules", "none"]).args(limit).fails_with(0).contains("out of budget")
        );
    }
    assert_eq!(scratch.read("found.rules"), OLD);
}

/// With no known rules. The module's context is gone by the time of the run.
fn discovery_of(ir: &str) -> Discovery {
    tool("z3");
    let (context, mut discovery) = (Context::create(), Discovery::new(&RuleSet::new(), Options::default()).unwrap());
    discovery.add_module("mine", llvm::read(&context, "in.ll", ir.as_bytes()).unwrap().module).unwrap();
    discovery
}

#[test]
fn the_callback_sees_each_rule_and_can_stop_the_run() {
    let twice = SELF_CANCEL.replace("ret i8 %r", "%s = or i8 %r, %r\nret i8 %s");
    let (limits, mut seen) = (Limits::default(), Vec::new());
    let findings = discovery_of(&twice).run_with(&limits, |event, so_far| {
        if let Event::Found(rule) = event {
            assert!(so_far.ending.is_none() && so_far.to_text().contains(&rule.text));
            seen.push(rule.name.clone());
            limits.stop.store(true, Relaxed);
        }
        Ok(())
    });
    let findings = findings.unwrap();
    let [rule] = &findings.rules[..] else { panic!("{findings:?}") };
    assert_eq!((&*rule.function, &*rule.module, rule.gain.functions), ("self_cancel", "mine", 1));
    assert_eq!((seen, findings.ending), (vec![rule.name.clone()], Some(Ending::Interrupted)));
    assert!(findings.examined < findings.expressions);
}

#[test]
fn a_failing_callback_fails_the_run() {
    let full = || Error::io("log", std::io::ErrorKind::StorageFull.into());
    let error = discovery_of(SELF_CANCEL).run_with(&Limits::default(), |_, _| Err(full())).unwrap_err();
    assert_eq!(error.to_string(), full().to_string());
}

#[test]
fn without_modules_nothing_is_found() {
    let findings = Discovery::new(&RuleSet::new(), Options::default()).unwrap().run(&Limits::default()).unwrap();
    assert_eq!((findings.rules.len(), findings.expressions, findings.ending), (0, 0, Some(Ending::Finished)));
}

#[test]
fn each_pair_is_a_refinement_that_llvm_reads() {
    let scratch = Scratch::new();
    discover(&scratch, &format!("{SET_THEN_SUBTRACT}{SELF_CANCEL}"), &["--rules", "none", "--pairs", "pairs"])
        .succeeds();
    assert!(scratch.read("pairs/add-or-to-and.target.ll").contains("and i32 %x, -49"));
    for name in ["add-or-to-and", "xor-to-operand"] {
        let [source, target] = ["source", "target"].map(|side| scratch.path(&format!("pairs/{name}.{side}.ll")));
        assert_eq!(eqopt().arg("verify").args([source, target]).succeeds(), "f: proved\n");
    }
}

#[test]
fn a_rule_that_only_the_cost_model_likes_is_rejected() {
    let module = "target triple = \"x86_64-unknown-linux-gnu\"
    define i32 @f(i32 noundef %x, i32 noundef %y) {
      %r = or i32 %x, %y
      ret i32 %r
    }";
    let scratch = Scratch::new();
    scratch.write("costs.toml", "format = 1\n[scalar]\nor = 30\n");
    discover(&scratch, module, &["--rules", "none", "--cost", "costs.toml"]).succeeds();
    let found = scratch.read("found.rules");
    assert!(found.contains("1 by llc") && !found.contains("(or "), "{found}");
}

#[test]
fn held_out_functions_judge_rules_and_are_not_searched() {
    // Every fifth function is held out.
    let function = |index: usize| {
        let text = if index % 5 == 4 && index > 30 { SET_THEN_SUBTRACT } else { ROUND_DOWN };
        text.replace("@", &format!("@n{index}_"))
    };
    let (scratch, module) = (Scratch::new(), String::from_iter((0..50).map(function)));
    assert!(found_in(&scratch, &module).iter().all(|rule| !rule.contains("add-or-to-and")));
    assert!(scratch.read("found.rules").contains("in 6 held-out functions"), "{}", scratch.read("found.rules"));
    discover(&scratch, &module, &["--rules", "none", "--hold-out", "0"]).succeeds();
    assert!(scratch.read("found.rules").contains("add-or-to-and"));
}

#[test]
fn a_rule_that_grows_graphs_beyond_its_worth_is_rejected() {
    // The rule matches each sum, but the `or` stays for the store, so only the first function gains.
    let shared = |index: usize| {
        format!(
            "define i32 @f{index}(i32 %x, ptr %p) {{
          %set = or i32 %x, 48
          store i32 %set, ptr %p
          %r = add nsw i32 %set, -48
          ret i32 %r
        }}\n"
        )
    };
    let scratch = Scratch::new();
    discover(
        &scratch,
        &String::from_iter((0..45).map(shared).chain([SET_THEN_SUBTRACT.to_owned()])),
        &["--rules", "none"],
    )
    .succeeds();
    let found = scratch.read("found.rules");
    assert!(found.contains("1 for growth") && !found.contains("add-or-to-and"), "{found}");
}
