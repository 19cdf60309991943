//! What homes cost.

use serde::Deserialize;

use super::home::Home;
use crate::families::globalize::analysis::variable::{Fate, Variable};

/// The table in `costs/globalize.toml`, which explains each entry.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Prices {
    allocation: f64,
    record_share: f64,
    stack: f64,
    stack_byte: f64,
    by_value: f64,
    shared: f64,
    shared_byte: f64,
    overlaid_byte: f64,
    slot_byte: f64,
    pub by_level: f64,
    clone: f64,
    unreachable_local: f64,
    pub stack_limit: f64,
    pub shared_budget: f64,
}

impl Prices {
    pub fn of(&self, variable: &Variable, home: Home) -> f64 {
        let allocation = self.allocation * variable.frequency;
        let stack = self.stack + self.stack_byte * variable.padded_bytes() as f64;
        let in_shared = |byte: f64| self.shared + byte * home.static_bytes(variable) as f64;
        match home {
            Home::Local => self.unreachable_local,
            Home::Runtime if variable.llvm.fate == Fate::Removed => stack,
            Home::Runtime => allocation,
            Home::Field => allocation * self.record_share,
            Home::Stack => stack,
            Home::ByValue => stack + self.by_value,
            Home::Overlaid => in_shared(self.overlaid_byte),
            Home::Shared => in_shared(self.shared_byte),
            Home::Slots => in_shared(self.slot_byte),
            Home::Cloned => self.clone,
        }
    }
}
