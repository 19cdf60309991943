//! From IR to the [model](super::model) of a nest.
//!
//! Each step takes what it needs as arguments and returns what it found; [`read`] shows them all in order. None uses
//! isl. What cannot be proved becomes an assumption, to be tested at run time.

mod accesses;
mod addresses;
mod arrays;
mod borders;
mod branches;
mod coalesce;
mod contiguity;
mod copies;
mod errno;
mod exits;
mod forest;
mod guards;
mod hoisting;
mod instructions;
mod lengths;
mod locals;
mod pieces;
mod reductions;
mod rows;
mod scalars;
mod scatter;
mod shape;
mod split;
mod stages;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::{Premises, Region};
use crate::families::loops::model::{Estimates, LoopTree, Nest, Origin};
use crate::families::loops::refusal::{Reason, Refusal};
use addresses::Memory;
use arrays::Grouper;
use borders::Borders;
use branches::Branches;
pub use forest::Forest;
use hoisting::{Evolution, Hoistable, Hoister};
use rows::Tables;
use scalars::Dataflow;
use shape::Shape;
use stages::Stager;
use survey::Extent;

/// How many loads that cannot be moved are left in place one by one, before all are.
const MAX_BANS: usize = 4;

/// Each of `roots` is the [follower](Forest::follower) of the one before.
pub fn detect(forest: &Forest<'_>, roots: &[LoopId], assumed_extent: f64) -> Result<Nest, Refusal> {
    let extent = survey::survey(forest, roots)?;
    let is_visible = |block| forest.outlives_edits(block, roots[0]);
    let mut hoistable = if extent.is_nested { Hoistable::Loads } else { Hoistable::Nothing };
    let (mut banned, mut bans, mut first) = (FxHashSet::default(), 0, None);
    loop {
        let hoister = Hoister::new(forest.analyses.function, &extent.blocks, hoistable, banned.clone());
        let mut evolution =
            Evolution::new(Region::new(forest.analyses, extent.blocks.iter().copied(), &is_visible), hoister);
        let refusal = match read(forest, &extent, &mut evolution, assumed_extent) {
            Ok(nest) => return Ok(Nest { ordered: nest.ordered.map(|own| first.unwrap_or(own)), ..nest }),
            Err(refusal) => refusal,
        };
        let first = *first.get_or_insert(refusal);
        let is_load = matches!(refusal.reason, Reason::UnsafeToHoist | Reason::UnsafeTable) && bans < MAX_BANS;
        if let Some(load) = refusal.culprit.filter(|_| is_load) {
            banned.extend(evolution.invariants().twins(load).chain([load]));
            bans += 1;
        } else if hoistable == Hoistable::Loads && relies_on_memory(&evolution) {
            // With its loads left in place, a nest that must keep its order can still be unrolled.
            hoistable = Hoistable::Arithmetic;
        } else {
            return Err(first);
        }
    }
}

/// Whether something is taken not to change that a store could.
fn relies_on_memory(evolution: &Evolution<'_>) -> bool {
    let function = evolution.region().analyses.function;
    let phis = evolution.region().loops().iter().flat_map(|own| function.phis(own.header));
    evolution.invariants().has_loads()
        || !evolution.uniforms().is_empty()
        || phis.filter_map(|&phi| evolution.induction(phi)).any(|form| !form.lookups.is_empty())
}

fn read(
    forest: &Forest<'_>,
    extent: &Extent,
    evolution: &mut Evolution<'_>,
    assumed_extent: f64,
) -> Result<Nest, Refusal> {
    let (analyses, function) = (forest.analyses, forest.analyses.function);

    // Control flow and addresses. Only for these is it worth moving an invariant out of the loops.
    let mut shape = shape::read(forest, evolution, extent)?;
    let mut branches = Branches::read(evolution, &shape, extent.is_nested);
    narrow_checks(&mut shape, &branches);
    let mut memory = addresses::read(evolution, &shape.segments, &branches, extent.is_nested);
    evolution.invariants_mut().close();
    memory.addresses.retain(|&id, _| !evolution.invariants().contains(id));
    contiguity::assume_contiguous(evolution, &mut memory);
    let (loops, recomputed) = (evolution.region().loops().clone(), scalars::recomputable(evolution, &extent.blocks)?);

    // Statements and arrays.
    let is_computed = |id| !recomputed.contains(&id) && !evolution.invariants().contains(id);
    let (mut statements, owners) = split::statements(analyses, &loops, &shape, memory.ordered.is_none(), &is_computed);
    let (tree, estimates) = (LoopTree::new(&loops, &statements), Estimates::new(&loops, assumed_extent));
    let locals = locals::find(evolution, &extent.blocks, &memory.addresses)?;
    let in_locals = BTreeMap::from_iter(
        memory.addresses.extract_if(.., |id, _| locals.iter().any(|local| local.sites.contains_key(id))),
    );
    let mut arrays = Vec::new();
    if memory.ordered.is_none() {
        let (shape, owners, addresses) = (&shape, &owners, &memory.addresses);
        let lookups = &Tables { evolution, shape, owners, branches: &branches, addresses }.lookups()?;
        match (Grouper { shape, owners, statements: &statements, estimates: &estimates, addresses, lookups })
            .group(evolution)
        {
            Ok(found) => arrays = found,
            Err(refusal) => memory = Memory { ordered: Some(refusal), ..Memory::default() },
        }
    }
    if let Some(refusal) = memory.ordered {
        // A load may go ahead of the loops only if all that the nest stores is known.
        if relies_on_memory(evolution) || !locals.is_empty() {
            return Err(refusal);
        }
        branches = Branches::default();
    }
    memory.addresses.extend(in_locals);
    for (&id, form) in memory.addresses.iter().filter_map(|(id, address)| Some((id, address.form.as_ref()?))) {
        statements[owners.statements[&id]].everywhere.addresses.insert(id, form.clone());
    }

    // What runs ahead of the loops.
    let uses_exit_value =
        memory.premises.uses_exit_value || shape.controls.iter().any(|own| own.premises.uses_exit_value);
    let hoisted =
        Stager { forest, evolution, shape: &shape, owners: &owners, arrays: &arrays, uses_exit_value }.plan()?;

    // How scalars pass between statements, and out of the nest.
    let handlers = exits::handlers(forest, &shape.failures)?;
    let results = exits::results(evolution.region(), &extent.blocks, &shape.failures, &handlers)?;
    let dataflow = Dataflow { shape: &shape, tree: &tree, owners: &owners, recomputed: &recomputed };
    let exit_values = dataflow.connect(evolution, &mut statements, &results)?;
    coalesce::run(function, &loops, dataflow, &mut statements);

    let borders = Borders {
        region: evolution.region(),
        estimates: &estimates,
        branches: &branches,
        addresses: &memory.addresses,
    };
    for statement in statements.iter_mut().filter(|statement| !statement.is_idle()) {
        borders.find(statement);
    }
    accesses::collect(analyses, &arrays, &locals, &memory.addresses, &mut statements);
    let reductions = reductions::mark(function, &mut statements);
    for statement in statements.iter_mut().filter(|statement| !statement.is_idle()) {
        copies::describe(analyses, statement);
    }

    let mut premises = memory.premises;
    premises.absorb(branches.premises, &[]);
    for (form, statement) in &exit_values {
        let (segment, mut own) = (&shape.segments[owners.segments[*statement]], Premises::default());
        own.rely_on(form, segment.scope, false);
        premises.absorb(own, &segment.conditions());
    }
    let premises = shape.controls.into_iter().map(|control| control.premises).chain([premises]);
    let phis = loops.iter().flat_map(|own| function.phis(own.header));
    Ok(Nest {
        parameters: evolution.parameters().to_vec(),
        assumptions: premises.flat_map(|premises| premises.assumptions).collect(),
        scalars: accesses::scalars(analyses, &loops, &locals, &statements),
        inductions: phis.filter_map(|&phi| Some((phi, evolution.induction(phi)?.clone()))).collect(),
        exit_values: exit_values.into_iter().map(|(form, _)| form).collect(),
        origin: Origin {
            blocks: extent.blocks.clone(),
            edges: evolution.region().edges().clone(),
            failures: shape.failures,
            handlers: handlers.exclusive,
            results,
        },
        ordered: memory.ordered,
        hoisted,
        loops,
        statements,
        tree,
        arrays,
        reductions,
        estimates,
    })
}

/// A check inside a statement need pass only in the instances that reach it.
fn narrow_checks(shape: &mut Shape, branches: &Branches) {
    for control in &mut shape.controls {
        let Some(reach) = control.branch.and_then(|block| branches.blocks.get(&block)) else { continue };
        let everywhere = std::mem::take(&mut control.premises);
        for way in &reach.pieces {
            control.premises.absorb(everywhere.clone(), way);
        }
        if !reach.pieces.contains(&Vec::new()) {
            control.premises.absorb(branches.premises.clone(), &[]);
        }
    }
}
