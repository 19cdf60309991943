//! What the optimizer needs of a family of rules.

use std::any::Any;

use super::context::Context;
use crate::error::Error;
use crate::ir::Module;
use crate::report::Round;
use crate::rules::{Fault, Rule};

pub const CHECKED: &str = "a rule set holds only rules that compile";

/// A kind of choice that rules offer. Rust supplies its facts, guards, costs and lowering, and never
/// asks for a rule by name.
pub struct Family {
    pub name: &'static str,
    /// A rule is this family's if its left side starts with one of these.
    pub operators: fn() -> Vec<&'static str>,
    /// A quick test. For a module that fails it, the family's rules are not even parsed.
    pub concerns: fn(&Module) -> bool,
    /// Makes a rewriter without rules.
    pub new: fn() -> Box<dyn Rewriter>,
}

/// A family's compiled rules.
pub trait Rewriter: Any + Send + Sync {
    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault>;

    /// Adds a rule that [`add_rule`](Self::add_rule) is known to accept, so its compilation can be put off.
    fn add_checked_rule(&mut self, rule: &Rule) {
        self.add_rule(rule).expect(CHECKED);
    }

    /// Lifts, saturates, extracts and lowers.
    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error>;
}
