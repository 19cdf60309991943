//! A cost file is refused with its name, or else works and can be printed and read back.
#![no_main]

use eqopt::{CostModel, Options, RuleSet};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match CostModel::from_text("fuzz.toml", text) {
        Ok(costs) => {
            let printed = costs.to_text(None);
            assert_eq!(CostModel::from_text("printed", &printed).unwrap().to_text(None), printed);
            let (mut rules, mut options) = (RuleSet::new(), Options::default());
            rules.add_text("multiply", include_str!("../../rules/scalar/multiply.rules")).unwrap();
            options.costs = costs;
            eqopt_fuzz::optimize(&rules, options).unwrap();
        }
        Err(error) => assert!(error.to_string().contains("fuzz.toml:")),
    }
});
