//! Proving rules, with the program `z3`.
//!
//! ```
//! use eqopt::RuleSet;
//! use eqopt::prove::{DEFAULT_STEPS, Verdict, prove};
//!
//! let mut rules = RuleSet::new();
//! rules.add_text("mine", "(equal xor-cancel (xor (xor ?a ?b) ?b) ?a)")?;
//! for rule in rules.iter() {
//!     let Verdict::Refuted(counterexample) = prove(rule, DEFAULT_STEPS)? else { panic!() };
//!     assert!(counterexample.only_reverse);
//! }
//! # Ok::<(), eqopt::Error>(())
//! ```

mod summary;

use rayon::prelude::*;

use crate::driver::RuleSet;
use crate::error::Error;
use crate::families::scalar;
use crate::rules::Rule;

pub use crate::families::scalar::prove::verdict::{Assumption, Binding, Counterexample, Coverage, Verdict};
pub use summary::Summary;

/// Enough for most rules at all widths, and little enough that a hard question ends within a second.
pub const DEFAULT_STEPS: u32 = 300_000;

/// Decides whether `rule` is true, giving the solver `steps` for each question. A case that would be decided at no
/// width gets 200 times as many for its first. Each width that is not proved is tested, with work in proportion to `steps`.
///
/// The answer does not depend on the machine's speed. Each call has its own solver, so calls can run in parallel.
pub fn prove(rule: &Rule, steps: u32) -> Result<Verdict, Error> {
    if rule.family() != scalar::FAMILY.name {
        Ok(Verdict::RestsOnGuards)
    } else if rule.code.is_some() {
        Ok(Verdict::Opaque)
    } else {
        scalar::prove::prove(rule, steps.max(1))
    }
}

/// The verdict on each of `rules`, in their order. Works on the current rayon pool, and calls `progress` after each rule.
pub fn prove_all(rules: &RuleSet, steps: u32, progress: impl Fn() + Sync) -> Result<Vec<Verdict>, Error> {
    let prove_one = |rule| {
        let verdict = prove(rule, steps);
        progress();
        verdict
    };
    Vec::from_iter(rules.iter()).into_par_iter().with_max_len(1).map(prove_one).collect()
}
