//! Flags that an operation may or may not have, so that one formula covers every combination.

use crate::ir::Flags;
use crate::smt::term::{Bool, Terms};

/// The condition under which an operation has each flag.
pub struct SymbolicFlags<'t> {
    terms: &'t Terms,
    certain: Flags,
    conditional: Vec<(Flags, Bool<'t>)>,
}

impl<'t> SymbolicFlags<'t> {
    pub fn new(terms: &'t Terms, certain: Flags) -> Self {
        Self { terms, certain, conditional: Vec::new() }
    }

    pub fn add(&mut self, flag: Flags, condition: Bool<'t>) {
        self.conditional.push((flag, condition));
    }

    /// Whether it has any of `flags`.
    pub fn has(&self, flags: Flags) -> Bool<'t> {
        if self.certain.intersects(flags) {
            return self.terms.truth(true);
        }
        let listed = self.conditional.iter().filter(|(flag, _)| flag.intersects(flags));
        self.terms.any(listed.map(|&(_, condition)| condition))
    }

    /// Whether it has any of `flags`, and `condition` holds. That is not called if it cannot have one.
    pub fn and(&self, flags: Flags, condition: impl FnOnce() -> Bool<'t>) -> Bool<'t> {
        let present = self.has(flags);
        if present.is_false() { present } else { present & condition() }
    }
}
