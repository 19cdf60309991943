//! Checking that one module's functions refine another's, with the program `z3`.
//!
//! ```
//! use eqopt::verify::{Limits, Verdict, verify};
//! use eqopt::{inkwell::context::Context, llvm};
//!
//! let context = Context::create();
//! let module = |body: &str| {
//!     let text = format!("define i1 @f(i8 %x) {{ {body} }}");
//!     llvm::read(&context, "f.ll", text.as_bytes()).map(|input| input.module)
//! };
//! let source = module("%y = add i8 %x, 1  %r = icmp sgt i8 %y, %x  ret i1 %r")?;
//! let judgements = verify(&source, &module("ret i1 true")?, Limits::default())?;
//! let Verdict::Refuted(counterexample) = &judgements[0].verdict else { panic!() };
//! assert_eq!(counterexample.arguments, [("%x".to_owned(), "i8 127".to_owned())]);
//! # Ok::<(), eqopt::Error>(())
//! ```
//!
//! It shares the meaning of operations with the [prover](crate::prove), and nothing with the optimizer's analyses.

mod accesses;
mod attributes;
mod calls;
mod candidates;
pub(crate) mod changes;
mod choices;
mod claims;
mod constants;
mod control;
mod counterexample;
mod memory;
mod nests;
mod operations;
mod program;
mod refinement;
mod run;
mod search;
mod undef;
mod verdict;
mod world;

use std::sync::Arc;

use inkwell::module::Module;
use rayon::prelude::*;

use crate::engine::family::Family;
use crate::error::Error;
use crate::families::{loops, scalar};
use crate::ir;
use crate::report::Round;
pub use candidates::Candidates;
use program::Pair;
pub(crate) use program::Program;
pub use verdict::{Counterexample, Judgement, Limits, Verdict};

/// Checks the functions that a round has changed, given those from before it.
type Check = fn(&mut ir::Module, &[Arc<ir::Function>], &mut Round) -> Result<(), Error>;

/// What [`Options::verify`](crate::Options::verify) does after a round of `family`.
pub(crate) fn check_of(family: &Family) -> Option<Check> {
    let checks: [(&Family, Check); 2] = [(&scalar::FAMILY, changes::check_round), (&loops::FAMILY, nests::check_round)];
    checks.into_iter().find(|(own, _)| own.name == family.name).map(|(_, check)| check)
}

/// Judges each function that `source` defines: does its namesake in `target` do only what it may do?
///
/// The functions are shared out on the current rayon pool. The verdicts do not depend on the machine's speed.
pub fn verify(source: &Module<'_>, target: &Module<'_>, limits: Limits) -> Result<Vec<Judgement>, Error> {
    verify_where(source, target, limits, |_| true, || ())
}

/// Like [`verify`], for the functions whose symbols `is_wanted`. It calls `progress` after each.
pub fn verify_where(
    source: &Module<'_>,
    target: &Module<'_>,
    limits: Limits,
    is_wanted: impl Fn(&str) -> bool,
    progress: impl Fn() + Sync,
) -> Result<Vec<Judgement>, Error> {
    let programs = [Program::read(source), Program::read(target)];
    let functions =
        Vec::from_iter(programs[0].module.definitions().map(|own| own.1).filter(|own| is_wanted(&own.name)));
    let judge = |function| {
        let verdict = match Pair::new(&programs, function) {
            Ok(pair) => search::on_a_deep_stack(|| search::judge(&pair, limits))?,
            Err(unsupported) => Verdict::Undecided { reason: unsupported.0 },
        };
        progress();
        Ok(Judgement { function: function.name.clone(), verdict })
    };
    functions.into_par_iter().with_max_len(1).map(judge).collect()
}
