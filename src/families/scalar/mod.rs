//! How values are computed: algebra on integers, pointers, floats and vectors of them.
//!
//! A function goes through `lift`, `saturate`, extraction, `place` and `lower`.

mod egg_rewrites;
mod explain;
mod graph;
mod lift;
mod lower;
mod near_miss;
pub mod prove;
mod rules;
mod saturate;
mod stages;
#[cfg(test)]
mod tests;
mod theories;

pub use egg_rewrites::pattern::SpellingError;
pub use egg_rewrites::sandbox::EggRewrite;
pub use graph::language::{ClassFacts, Knowledge, Node, Operation};
pub use lift::offers::CANDIDATE;
pub use lower::prices::Prices;
pub use rules::typing::has_signature;
pub use saturate::editor::{Binding, Editor};
pub use stages::Stages;

use std::sync::Arc;

use crate::engine::context::Context;
use crate::engine::family::{CHECKED, Family, Rewriter};
use crate::error::Error;
use crate::ir::Module;
use crate::report::Round;
use crate::rules::{Fault, Rule, RuleKind};
use egg_rewrites::EggRule;
use rules::compile;
use saturate::matcher::Matcher;

pub const FAMILY: Family = Family {
    name: "scalar",
    operators: || compile::operator_names().collect(),
    concerns: |module| module.definitions().next().is_some(),
    new: || Box::new(Scalar::default()),
};

#[derive(Default)]
pub struct Scalar {
    matcher: Matcher,
    egg_rules: Vec<EggRule>,
}

pub fn rule_of_rewrite(kind: RuleKind, rewrite: EggRewrite) -> Rule {
    let (name, case) = (rewrite.name, egg_rewrites::outline(&rewrite));
    Rule::of_code(name.as_str(), kind, FAMILY.name, case, Arc::new(rewrite))
}

impl Rewriter for Scalar {
    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        if let Some(rewrite) = rule.code.clone().and_then(|code| code.downcast().ok()) {
            self.egg_rules.push(EggRule::new(rule, &rewrite)?);
            return Ok(());
        }
        for (index, case) in rule.cases().enumerate() {
            let rewrite = compile::compile(rule, &case)?;
            self.matcher.add(&case.left, index, || rewrite);
        }
        Ok(())
    }

    fn add_checked_rule(&mut self, rule: &Rule) {
        if rule.code.is_some() {
            return self.add_rule(rule).expect(CHECKED);
        }
        let shared = Arc::new(rule.clone());
        for (index, left) in rule.left_sides().enumerate() {
            let rule = shared.clone();
            self.matcher.add(&left, index, move || compile::compile(&rule, &rule.case(index)).expect(CHECKED));
        }
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        let prices = Prices::new(context.costs);
        context.each_function(module, |module, function, requests| {
            let mut stages = Stages::lift(module, function);
            if let Some(subject) = context.subject_among(&[&function.name]) {
                stages.lifted.start_journal(&subject.listing);
            }
            for offer in context.offers.iter().filter(|offer| std::ptr::eq(&module[offer.id], function)) {
                stages.accept(offer, module);
            }
            stages.saturate(self, module, context.options);
            stages.lower(module, function, &prices, context, requests).map(Some)
        })
    }
}
