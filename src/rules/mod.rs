//! The syntax of rule files, which all families share.

mod scan;
mod syntax;
mod template;

pub use scan::MAX_DEPTH;
pub(crate) use syntax::{Case, Expr, Fault, parse, parse_checked};
pub use syntax::{Rule, RuleKind};
pub(crate) use template::MAX_ATOMS;

#[cfg(test)]
pub(crate) fn parse_for_test(text: &str) -> Vec<Rule> {
    parse(crate::error::Source::new("test", text)).unwrap()
}
