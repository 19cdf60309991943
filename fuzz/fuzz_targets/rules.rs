//! A rule file is refused with its name, or else works.
#![no_main]

use eqopt::{Options, RuleSet};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut rules = RuleSet::new();
    match rules.add_text("fuzz.rules", text) {
        Ok(()) => eqopt_fuzz::optimize(&rules, Options::default()).unwrap(),
        Err(error) => assert!(error.to_string().contains("fuzz.rules:")),
    }
});
