//! From IR to the [model](super::model) of a nest.
//!
//! Each step takes what it needs as arguments and returns what it found; [`read`] shows them all in order. None uses
//! isl. What cannot be proved becomes an assumption, to be tested at run time.

mod accesses;
mod addresses;
mod arrays;
mod coalesce;
mod exits;
mod forest;
mod guards;
mod hoisting;
mod instructions;
mod reductions;
mod scalars;
mod shape;
mod split;
mod stages;
mod survey;
#[cfg(test)]
mod tests;

use crate::analysis::control::loops::LoopId;
use crate::analysis::recurrence::{Premises, Region, ScalarEvolution};
use crate::families::loops::model::{Estimates, Hoisted, LoopTree, Nest, Origin};
use crate::families::loops::refusal::Refusal;
pub use forest::Forest;
use hoisting::{Hoistable, Hoister};
use scalars::Dataflow;
use stages::Stager;
use survey::Extent;

/// Each of `roots` is the [follower](Forest::follower) of the one before.
pub fn detect(forest: &Forest<'_>, roots: &[LoopId], assumed_extent: f64) -> Result<Nest, Refusal> {
    let extent = survey::survey(forest, roots)?;
    let is_single = forest.children(roots[0]).next().is_none();
    let mut hoister = Hoister::new(&extent.blocks, if is_single { Hoistable::Nothing } else { Hoistable::Loads });
    match read(forest, &extent, &mut hoister, assumed_extent) {
        // With its loads left in place, a nest that must keep its order can still be unrolled.
        Err(refusal) if hoister.has_loads() => {
            let mut hoister = Hoister::new(&extent.blocks, Hoistable::Arithmetic);
            read(forest, &extent, &mut hoister, assumed_extent).map_err(|_| refusal)
        }
        outcome => outcome,
    }
}

fn read(forest: &Forest<'_>, extent: &Extent, hoister: &mut Hoister<'_>, assumed_extent: f64) -> Result<Nest, Refusal> {
    let analyses = forest.analyses;
    let is_visible = |block| forest.outlives_edits(block, extent.roots[0]);
    let mut evolution =
        ScalarEvolution::new(Region::new(analyses, extent.blocks.iter().copied(), &is_visible), hoister);

    // Control flow and addresses. Only for these is it worth moving an invariant out of the loops.
    let (shape, mut controls) = shape::read(forest, &mut evolution, extent)?;
    let mut memory = addresses::read(&mut evolution, &shape.segments);
    let mut evolution = evolution.map_invariants(|hoister| &*hoister);
    let (hoister, loops) = (*evolution.invariants(), evolution.region().loops().clone());
    let recomputed = scalars::recomputable(&evolution, &extent.blocks)?;
    let uses_exit_value = memory.uses_exit_value || controls.iter().any(|control| control.premises.uses_exit_value);
    let skipped = guards::relax(&mut evolution, &shape, &mut controls, &recomputed, uses_exit_value);

    // What runs ahead of the loops. A load may go there only if all that the nest stores is known.
    if let Some(refusal) = memory.ordered.filter(|_| hoister.has_loads()) {
        return Err(refusal);
    }
    memory.addresses.retain(|&id, _| !hoister.contains(id));
    let (stages, watched) = Stager {
        forest,
        loops: &loops,
        parameters: evolution.parameters(),
        shape: &shape,
        controls: &controls,
        skipped: &skipped,
        hoister,
        addresses: &memory.addresses,
        uses_exit_value,
    }
    .plan()?;

    // Statements and arrays.
    let mut ordered = memory.ordered;
    let is_computed = |id| !recomputed.contains(&id) && !hoister.contains(id);
    let (mut statements, owners) = split::statements(analyses, &loops, &shape, memory, &is_computed);
    let (tree, estimates) = (LoopTree::new(&loops, &statements), Estimates::new(&loops, assumed_extent));
    let arrays = match arrays::group(analyses, &statements, &estimates) {
        Ok(arrays) => arrays,
        Err(refusal) if hoister.has_loads() => return Err(refusal),
        Err(refusal) => {
            ordered = Some(refusal);
            for statement in &mut statements {
                statement.addresses.clear();
            }
            Vec::new()
        }
    };

    // How scalars pass between statements, and out of the nest.
    let handlers = exits::handlers(forest, &shape.failures)?;
    let results = exits::results(evolution.region(), &extent.blocks, &shape.failures, &handlers)?;
    let dataflow = Dataflow { shape: &shape, tree: &tree, skipped: &skipped, owners: &owners, recomputed: &recomputed };
    let exit_values = dataflow.connect(&mut evolution, &mut statements, &results)?;
    coalesce::run(analyses.function, &loops, &tree, &skipped, &mut statements);
    accesses::collect(analyses, &arrays, &mut statements);
    let reductions = reductions::mark(analyses.function, &mut statements);

    let mut premises = Premises::default();
    for statement in &statements {
        for address in statement.addresses.values() {
            premises.rely_on(&address.form, statement.scope, false);
        }
    }
    for (form, scope) in &exit_values {
        premises.rely_on(form, *scope, false);
    }
    let premises = controls.into_iter().map(|control| control.premises).chain([premises]);
    Ok(Nest {
        parameters: evolution.parameters().to_vec(),
        assumptions: premises.flat_map(|premises| premises.assumptions).collect(),
        scalars: accesses::scalars(analyses, &loops, &statements),
        inductions: evolution.inductions().clone(),
        exit_values: exit_values.into_iter().map(|(form, _)| form).collect(),
        hoisted: Hoisted { firsts: hoister.firsts.clone(), stages, watched },
        origin: Origin {
            blocks: extent.blocks.clone(),
            decided: shape.decided,
            failures: shape.failures,
            handlers: handlers.exclusive,
            results,
        },
        loops,
        statements,
        tree,
        arrays,
        ordered,
        reductions,
        estimates,
    })
}
