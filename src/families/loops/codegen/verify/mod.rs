//! The final check: the [`Code`](super::code::Code) that is about to be lowered does what the nest does.
//!
//! It reads the loops, bounds, tests and buffer indices as they are, after peeling and unrolling, and the model of the
//! nest. It sees no term, and nothing of the dependence tests that admitted one. The code says at which time of which
//! clock each of its parts runs, but that is a claim like any other:
//!
//! ```text
//! for t in 0 ..= (n - 1) / 4      at time t of the clock i / 4
//!   S(4t)                         at time 4t of the clock i
//!   if 4t + 1 < n { S(4t + 1) }   at time 4t + 1 of the clock i
//!   ...
//! ```
//!
//! 1. [`instances`]: times rise as the code runs, each call is of a real instance whose clocks show those times, and
//!    no instance is left out. So each runs exactly once, in the order of its *timestamp*, here `(i / 4, i)`.
//! 2. [`dependences`]: isl finds the pairs of instances that access one location, and their order in the program. The
//!    timestamps reverse none of them.
//! 3. [`storage`]: where iterations have their own values of a scalar, no two that are live at once share a place.
//! 4. [`guards`]: an instance under a condition on data runs exactly if that holds.
//! 5. [`concurrency`]: instances that lanes or threads may run at once have no location in common.
//! 6. [`panels`]: an element that is read from a panel has not been written since that was filled.
//!
//! Step 1 looks at each piece of the code once, and the others at each distinct timestamp, of which a statement has one
//! or two. So a tile of sixteen copies does not cost 256 comparisons.
//!
//! Not checked here are the model itself, the registers of innermost loops, the loops that fill panels, and the marks on parallel loops.

mod branches;
mod claim;
mod concurrency;
mod dependences;
mod guards;
mod instances;
mod panels;
mod storage;
#[cfg(test)]
mod tests;

use crate::families::loops::refusal::Failure;
use crate::poly::emptiness::Prover;
use crate::poly::isl::{Set, Universe};
pub use claim::Claim;

/// `context` has the parameter values with which the code will run. Wrong code is an error, never a refusal.
pub fn verify<'i>(claim: &Claim<'_>, universe: &'i Universe<'i>, context: &'i Set<'i>) -> Result<(), Failure> {
    let prover = Prover { universe, context };
    guards::check(claim)?;
    let timestamps = instances::check(claim, &prover)?;
    dependences::check(claim, universe, &timestamps)?;
    concurrency::check(claim, &prover, &timestamps)?;
    storage::check(claim, &prover, &timestamps)
}
