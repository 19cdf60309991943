//! How values are computed: algebra on integers, pointers, floats and vectors of them.
//!
//! A function goes through `lift`, `saturate`, extraction, `place` and `lower`.

mod compile;
mod editor;
mod explain;
mod given;
mod guests;
mod inherit;
mod instantiate;
mod language;
mod lift;
mod lower;
mod matcher;
mod number;
mod pattern;
mod place;
mod prices;
mod prove;
mod saturate;
mod scope;
mod shared_addresses;
mod stages;
mod term;
mod trial;
mod typing;
mod uses;
mod view;

pub use editor::{Binding, Editor, Refusal};
pub use guests::outline;
pub use language::{ClassFacts, Knowledge, Node, Operation};
pub use pattern::SpellingError;
pub use prices::Prices;
pub use stages::Stages;
pub use trial::EggRewrite;
pub use typing::has_signature;

use matcher::Matcher;

use super::{Context, Family};
use crate::error::Error;
use crate::ir::Module;
use crate::prove::Verdict;
use crate::report::Round;
use crate::rules::{Fault, Rule};

#[derive(Default)]
pub struct Scalar {
    matcher: Matcher,
    guests: Vec<guests::Guest>,
}

impl Family for Scalar {
    fn name(&self) -> &'static str {
        "scalar"
    }

    fn operators(&self) -> Vec<&'static str> {
        compile::operator_names().collect()
    }

    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        if let Some(rewrite) = &rule.egg {
            return guests::Guest::new(rule, rewrite).map(|guest| self.guests.push(guest));
        }
        rule.cases.iter().try_for_each(|case| compile::compile(rule, case).map(|rewrite| self.matcher.add(rewrite)))
    }

    fn prove(&self, rule: &Rule, steps: u32) -> Result<Verdict, Error> {
        if rule.egg.is_some() { Ok(Verdict::Opaque) } else { prove::prove(rule, steps) }
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        let prices = Prices::new(context.costs);
        context.each_function(module, |module, function| {
            let mut stages = Stages::lift(module, function);
            context.scribe_for(function).inspect(|scribe| stages.lifted.start_journal(scribe));
            stages.saturate(self, module, context.max_rewrites());
            stages.lower(module, function, &prices, context).map(Some)
        })
    }
}
