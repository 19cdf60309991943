//! No shipped rule is dead, and no rule can give a variable a home that is wrong for it.

use std::collections::BTreeSet;
use std::fs;

use eqopt::inkwell::context::Context;
use eqopt::{Optimizer, Options, Report, RuleSet, llvm};

use crate::support::repository;

fn optimize(rules: &RuleSet) -> Report {
    let (context, text) = (Context::create(), fs::read(repository("tests/files/globalize/Inputs/every_home.ll")));
    let module = llvm::read(&context, "every_home.ll", &text.unwrap()).unwrap().module;
    Optimizer::new(rules, Options::default()).unwrap().run(&module).unwrap()
}

/// The names of the variables with a note that says `what`.
fn variables(report: &Report, what: &str) -> String {
    let notes = report.rounds.iter().flat_map(|round| &round.notes).filter(|note| note.message.contains(what));
    Vec::from_iter(notes.filter_map(|note| note.message.split('`').nth(1))).join(" ")
}

/// Under a rule that offers `home` to every site, and has no guard.
fn offer_to_all(home: &str) -> Report {
    let mut rules = RuleSet::new();
    rules.add_text("always.rules", &format!("(refine always (globalized ?site) {home})")).unwrap();
    optimize(&rules)
}

#[test]
fn each_shipped_globalize_rule_fires() {
    let rules = RuleSet::shipped().unwrap();
    let functions = optimize(&rules).rounds.into_iter().flat_map(|round| round.functions);
    let fired = BTreeSet::from_iter(functions.flat_map(|function| function.saturation.rules.into_keys()));
    let names = Vec::from_iter(rules.iter().filter(|rule| rule.family() == "globalize").map(|rule| rule.name()));
    let idle = Vec::from_iter(names.iter().filter(|&&name| !fired.contains(name)));
    assert!(!names.is_empty() && idle.is_empty(), "{idle:?} did not fire");
}

#[test]
fn a_rule_without_its_guards_moves_only_what_they_allow() {
    for (home, moved) in [
        ("(stack ?site)", "private"),
        ("(by-value ?site)", "read"),
        // `again` is reentered, and regions run `both` and those after it.
        ("(team-shared ?site)", "private read written"),
        ("(overlaid ?site)", "read written"),
        // A main thread runs those up to `both`, and `outer` and `inner` are reentered.
        ("(thread-slots ?site)", "posted lent lent_too"),
        ("(by-level (team-shared (on-main ?site)) (stack (in-regions ?site)))", "both"),
        ("(by-level (overlaid (on-main ?site)) (thread-slots (in-regions ?site)))", "both"),
        ("(by-level (stack (on-main ?site)) (stack (in-regions ?site)))", ""),
        ("(by-level (thread-slots (on-main ?site)) (stack (in-regions ?site)))", ""),
        ("(by-level (team-shared (on-main ?site)) (team-shared (in-regions ?site)))", ""),
        ("(by-level (stack (in-regions ?site)) (team-shared (on-main ?site)))", ""),
        ("(local ?site)", ""),
    ] {
        assert_eq!(variables(&offer_to_all(home), "moved to"), moved, "{home}");
    }
}

#[test]
fn each_side_gets_the_home_that_its_term_names() {
    for (regions, said) in
        [("stack", "the stack"), ("thread-slots", "shared memory, with a slot for each of 64 threads")]
    {
        let report = offer_to_all(&format!("(by-level (team-shared (on-main ?site)) ({regions} (in-regions ?site)))"));
        let note = format!("moved to shared memory on the main thread, and moved to {said} inside regions");
        assert_eq!(variables(&report, &note), "both");
    }
}

#[test]
fn the_shipped_rules_spend_nothing_on_what_awaits_linking() {
    let shipped = optimize(&RuleSet::shipped().unwrap());
    assert_eq!(variables(&shipped, "with a slot for each"), "posted local");
    assert_eq!(variables(&shipped, "in a record"), "outer inner");
    assert_eq!(variables(&offer_to_all("(record-field ?site)"), "in a record"), "lent lent_too outer inner");
}
