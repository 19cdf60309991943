//! The optimizer: which rules it has, and the order of its rounds.

mod hints;
mod inspect;
mod optimizer;
pub mod rounds;
mod rule_set;
mod shipped;

pub use optimizer::Optimizer;
pub(crate) use optimizer::require_definition;
pub use rule_set::RuleSet;
