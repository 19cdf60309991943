//! The timestamps reverse no dependence.
//!
//! The search solves for the directions of dependences, pair by pair, with Fourier–Motzkin elimination. Here isl gets
//! only what each statement accesses and two schedule trees, and works out the rest.

use std::collections::BTreeMap;

use super::claim::{Claim, Timestamp, Timestamps, Violation, require};
use crate::analysis::recurrence::Scope;
use crate::families::loops::codegen::code::Clock;
use crate::families::loops::codegen::polyhedra::covers;
use crate::families::loops::model::{Access, Item, Nest, Storage};
use crate::families::loops::refusal::Failure;
use crate::poly::affine::{Affine, Formula, NotAffine};
use crate::poly::isl::{Relation, Universe};
use crate::poly::schedule::ScheduleTree;
use crate::poly::sets::{Name, Pairs, Points, Tuple};

pub fn check<'i>(claim: &Claim<'_>, universe: &Universe<'i>, timestamps: &Timestamps) -> Result<(), Failure> {
    let nest = claim.nest;
    let lowered = lowered_order(claim, &Vec::from_iter(timestamps), 0)?;
    let Some(original) = original_order(nest, None) else { return Ok(()) };
    if lowered == original {
        return Ok(());
    }
    let domain =
        |index| Ok(Points::new(instances(nest, index), Formula::none_negative(&nest.statements[index].domain)?));
    let domains = universe.union_set(&nest.scheduled().map(domain).collect::<Result<Vec<_>, NotAffine>>()?);
    let dependences = |conflicts: Relation<'i>| {
        universe.in_order(conflicts.intersect_domain(domains.clone()).intersect_range(domains.clone()), &original)
    };

    let (mut conflicts, mut last_writes) = (universe.relation(&[]), universe.relation(&[]));
    if claim.is_reordered && nest.ordered.is_none() {
        let mut users: BTreeMap<Storage, Vec<_>> = BTreeMap::new();
        for statement in nest.scheduled() {
            for access in &nest.statements[statement].accesses {
                users.entry(access.storage).or_default().push((statement, access));
            }
        }
        for (storage, users) in users.iter().filter(|(_, users)| users.iter().any(|(_, access)| access.writes())) {
            let pairs = conflicts_among(claim, universe, users)?;
            let is_shared_slot = matches!(*storage, Storage::Slot(slot) if claim.home(slot).is_none());
            if is_shared_slot && users.iter().all(|(_, access)| !access.reads() && access.subscripts.is_empty()) {
                // Only the write that no other follows is ever seen.
                let all = dependences(pairs)?;
                last_writes = last_writes.union(all.clone().subtract_range(all.domain()));
            } else {
                conflicts = conflicts.union(pairs);
            }
        }
    } else {
        let anywhere =
            |index| Pairs { from: instances(nest, index), to: Tuple::default(), formula: Formula::All(Vec::new()) };
        let memory = universe.relation(&Vec::from_iter(nest.scheduled().map(anywhere)));
        conflicts = memory.clone().then(memory.reverse());
    }
    let reversed = universe.in_order(dependences(conflicts)?.union(last_writes).reverse(), &lowered)?;
    require(reversed.is_empty()?, Violation::Reversed)
}

fn instances(nest: &Nest, statement: usize) -> Tuple {
    Tuple { name: Name::Statement(statement), counters: nest.loops_of(statement).to_vec() }
}

/// The pairs of instances that meet in one storage, at least one of them writing. `users` are its accesses.
fn conflicts_among<'i>(
    claim: &Claim<'_>,
    universe: &Universe<'i>,
    users: &[(usize, &Access)],
) -> Result<Relation<'i>, NotAffine> {
    let mut locations = Vec::new();
    for &(statement, access) in users {
        locations.push(universe.relation(&[locations_of(claim, statement, access)?]));
    }
    let mut pairs = universe.relation(&[]);
    for (first, (_, a)) in users.iter().enumerate() {
        for (second, (_, b)) in users.iter().enumerate() {
            if (a.writes() || b.writes()) && !(first == second && a.commutes) {
                pairs = pairs.union(locations[first].clone().then(locations[second].clone().reverse()));
            }
        }
    }
    Ok(pairs)
}

/// From each instance to what it accesses. A slot with a home is an array over the iterations of that loop.
fn locations_of(claim: &Claim<'_>, statement: usize, access: &Access) -> Result<Pairs, NotAffine> {
    let (nest, first) = (claim.nest, claim.nest.loops.len());
    let (dimensions, formula) = match access.storage {
        Storage::Array(array) => {
            let parts =
                vec![covers(&access.subscripts, access.span, first)?, Formula::none_negative(&access.conditions)?];
            (nest.arrays[array].layout.strides.len(), Formula::All(parts))
        }
        Storage::Slot(slot) => {
            let home = nest.loops.path(claim.home(slot));
            let same =
                home.iter().zip(first..).map(|(&level, own)| Affine::counter(own).equals(Affine::counter(level)));
            let element = covers(&access.subscripts, access.span, first + home.len())?;
            (home.len() + access.subscripts.len(), Formula::All(same.chain([element]).collect()))
        }
    };
    Ok(Pairs { from: instances(nest, statement), to: Tuple::unnamed(first..first + dimensions), formula })
}

/// `None` if nothing in `scope` is scheduled.
fn original_order(nest: &Nest, scope: Scope) -> Option<ScheduleTree> {
    let order = |&item: &Item| match item {
        Item::Statement(index) => {
            (!nest.statements[index].is_idle()).then(|| ScheduleTree::Leaf(instances(nest, index)))
        }
        Item::Loop(level) => {
            let child = original_order(nest, Some(level))?;
            let forms = child.statements().into_iter().map(|tuple| (tuple.clone(), Affine::counter(level))).collect();
            Some(ScheduleTree::Band { forms, step: 1, child: Box::new(child) })
        }
    };
    let mut parts: Vec<_> = nest.tree.body(scope).iter().filter_map(order).collect();
    if parts.len() > 1 { Some(ScheduleTree::Sequence(parts)) } else { parts.pop() }
}

/// The tree of timestamps that agree in their first `depth` ticks.
///
/// Branches with different clocks have been shown to exclude each other, so they are alternatives.
fn lowered_order(claim: &Claim<'_>, timestamps: &[&Timestamp], depth: usize) -> Result<ScheduleTree, Failure> {
    let (mut alternatives, mut by_clock) = (Vec::new(), BTreeMap::<Clock, BTreeMap<i128, Vec<_>>>::new());
    for &timestamp in timestamps {
        match timestamp.ticks.get(depth) {
            Some(tick) => by_clock.entry(tick.clock).or_default().entry(tick.place).or_default().push(timestamp),
            None => alternatives.push(ScheduleTree::Leaf(instances(claim.nest, timestamp.statement))),
        }
    }
    for (clock, places) in by_clock {
        let (mut children, mut statements) = (Vec::new(), Vec::new());
        for place in places.values() {
            let mut own: Vec<_> = place.iter().map(|timestamp| timestamp.statement).collect();
            own.dedup();
            if let Some(&twice) = own.iter().find(|statement| statements.contains(*statement)) {
                return Err(Violation::Repeated(twice).into());
            }
            statements.extend(own);
            match lowered_order(claim, place, depth + 1)? {
                ScheduleTree::Sequence(inner) if clock == Clock::Sequence => children.extend(inner),
                child => children.push(child),
            }
        }
        alternatives.push(match clock {
            Clock::Sequence => ScheduleTree::Sequence(children),
            Clock::Walk { coordinate, step } => {
                let form = |&index: &usize| Ok((instances(claim.nest, index), claim.coordinate(index, coordinate)?));
                let forms = statements.iter().map(form).collect::<Result<_, Failure>>()?;
                ScheduleTree::Band { forms, step, child: Box::new(children.remove(0)) }
            }
        });
    }
    Ok(if alternatives.len() == 1 { alternatives.remove(0) } else { ScheduleTree::Alternatives(alternatives) })
}
