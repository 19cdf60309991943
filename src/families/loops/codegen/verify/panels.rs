//! A panel still has what its array has, wherever it is read.

use super::branches::Branch;
use super::claim::{Claim, Violation, require};
use super::concurrency::same_location;
use super::instances::{Times, any_instance};
use crate::families::loops::codegen::code::{Clock, Instance, Site};
use crate::families::loops::refusal::Failure;
use crate::poly::affine::{Affine, Formula};
use crate::poly::emptiness::{Conjunction, Prover};

/// The filling of a panel, inside `depth` clocks and ahead of some of `branches`.
#[derive(Clone, Copy)]
pub struct Packing<'b> {
    pub read: usize,
    pub depth: usize,
    pub branches: &'b [Branch<'b>],
}

/// `known` holds of the call, and `times` are around it.
pub fn check(
    claim: &Claim<'_>,
    prover: &Prover<'_>,
    instance: &Instance,
    known: &Conjunction,
    times: &Times<'_>,
    packings: &[Packing<'_>],
) -> Result<(), Failure> {
    let (nest, stale) = (claim.nest, Violation::Stale(instance.statement));
    let counters: Vec<_> = instance.counters.iter().map(Affine::try_from).collect::<Result<_, _>>()?;
    let here = |level: usize| counters[nest.loops[level].path.len() - 1].clone();
    for (&site, &(read, _)) in &instance.panels {
        let packing = packings.iter().find(|packing| packing.read == read).ok_or(stale)?;
        let mut accesses = nest.statements[instance.statement].accesses.iter();
        let load = accesses.find(|access| access.sites.iter().any(|&own| site == Site::Access(own))).ok_or(stale)?;
        for writer in nest.scheduled().filter(|&writer| packing.branches.iter().any(|branch| branch.calls(writer))) {
            let statement = &nest.statements[writer];
            for store in statement.accesses.iter().filter(|store| store.writes() && store.storage == load.storage) {
                let mut parts = vec![
                    Formula::none_negative(&statement.domain)?.substitute(&any_instance),
                    same_location([(load, &here), (store, &any_instance)])?,
                ];
                for &(clock, time, _) in &times[..packing.depth] {
                    if let Clock::Walk { coordinate, step } = clock {
                        let own = claim.coordinate(writer, coordinate)?.substitute(&any_instance);
                        parts.push(own.among(time.clone() * step, step));
                    }
                }
                require(prover.excludes(known, Formula::All(parts))?, stale)?;
            }
        }
    }
    Ok(())
}
