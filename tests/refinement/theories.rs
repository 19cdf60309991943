//! Random patterns over so few variables that their parts cancel, for the decision procedures.

use fastrand::Rng;
use symbolic_expressions::{Sexp, parser::parse_str};

use super::patterns::{head, parts};

/// The leaves of each kind of term, and its operations. Each `_` is a further term, and `TEST` a test of few bits.
const GRAMMARS: [(&[&str], &[&str]); 6] = [
    (
        &["?a", "?b", "?c1", "?a", "#k"],
        &["(add _ _)", "(add _ _)", "(sub _ _)", "(mul _ #m)", "(shl _ 1)", "(xor _ -1)"],
    ),
    (&["?a", "?b", "?a", "1", "#k"], &["(add _ _)", "(sub _ _)", "(mul _ _)", "(mul _ _)"]),
    (&["?a", "?b", "?c1", "?a", "#k"], &["(and _ _)", "(or _ _)", "(xor _ _)", "(xor _ _)", "(xor _ -1)"]),
    (
        &["?a", "?b", "(and ?a ?b)", "(or ?a ?b)", "(xor ?a ?b)", "(and ?a (xor ?b -1))", "(or ?b ?c1)", "(and ?a #k)"],
        &["(add _ _)", "(sub _ _)", "(shl _ 1)", "(add _ _)", "(and _ _)"],
    ),
    (
        &["(and ?a 1)", "(and ?a 6)", "(and (lshr ?a 1) 1)", "(and ?b 3)", "(zext TEST)", "(sext TEST)", "#k", "?a"],
        &[
            "(add _ _)",
            "(xor _ _)",
            "(or _ _)",
            "(mul _ #m)",
            "(ashr _ 1)",
            "(shl _ _)",
            "(select TEST _ _)",
            "(and _ #m)",
        ],
    ),
    (&["TEST"], &["(and _ _)", "(or _ _)", "(xor _ _)", "(select _ _ false)", "(select _ true _)"]),
];
const TESTS: [&str; 6] =
    ["(icmp eq (and ?a 1) 0)", "(icmp ne (and ?a 4) 0)", "(icmp ult (and ?a 7) #n)", "(icmp slt ?b #n)", "?p", "?q"];

pub fn term(rng: &mut Rng) -> Sexp {
    let (leaves, operations) = rng.choice(GRAMMARS).unwrap();
    let mut text = rng.choice(["(icmp eq _ _)", "_", "_", "_", "_"]).unwrap().to_owned();
    let mut fill = |text: &mut String, hole: &str, items: &[&str]| {
        let (at, _) = rng.choice(Vec::from_iter(text.match_indices(hole)))?;
        text.replace_range(at..at + hole.len(), rng.choice(items).unwrap());
        Some(text.len())
    };
    let size = fill(&mut text, "_", operations).unwrap();
    while fill(&mut text, "_", operations).unwrap() < 4 * size {}
    while fill(&mut text, "_", leaves).is_some() {}
    while fill(&mut text, "TEST", &TESTS).is_some() {}
    parse_str(&text).unwrap()
}

/// The same value, with some chains of one operator in another order.
pub fn regrouped(expr: &Sexp, rng: &mut Rng) -> Sexp {
    let mut new = Vec::from_iter(parts(expr).iter().map(|part| regrouped(part, rng)));
    if let [op, Sexp::List(inner), outer] = &mut new[..]
        && ["add", "mul", "and", "or", "xor"].contains(&head(op))
        && inner[0] == *op
    {
        std::mem::swap(&mut inner[rng.usize(1..3)], outer);
    }
    if new.is_empty() { expr.clone() } else { Sexp::List(new) }
}
