//! The syntax of rule files, which all families share.

mod scan;
mod syntax;

pub use scan::MAX_DEPTH;
pub(crate) use syntax::{Case, Expr, Fault, MAX_ATOMS, parse};
pub use syntax::{Rule, RuleKind};

#[cfg(test)]
pub(crate) fn parse_for_test(text: &str) -> Vec<Rule> {
    parse(crate::error::Source::new("test", text)).unwrap()
}
