//! From an extracted term to loops and a run-time test, by way of an isl schedule tree.

mod choice;
mod code;
mod gates;
mod registers;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

pub use choice::{Choice, spell_map};
pub use code::{Code, Instance, Loop, Register, Site};
use rustc_hash::FxHashSet;
use tree::{Buffers, Tree};

use super::cost::Machine;
use super::dependences::Dependences;
use super::nest::{Cell, Facts, Refusal};
use super::runtime::Runtime;
use super::version::Test;
use crate::ir::InstId;

pub const OVER_BUDGET: Refusal = "its analysis ran over budget";

/// Everything that lowering needs, with no isl object left in it.
pub struct Plan {
    pub code: Code,
    pub test: Test,
    /// The elements in each cell's buffer, and the bytes of one.
    pub buffers: BTreeMap<Cell, [u64; 2]>,
    /// The writes to buffers that only the last iteration of a statement's loop makes.
    pub partial_writes: BTreeSet<(usize, Cell)>,
    /// The operations that lose their promises not to overflow.
    pub reassociated: FxHashSet<InstId>,
    pub runtime: Runtime,
}

impl Plan {
    pub fn new(
        facts: &Facts<'_>,
        machine: &Machine,
        runtime: &Runtime,
        dependences: &Dependences<'_, '_>,
        choice: &Choice<'_>,
    ) -> Result<Self, Refusal> {
        let (polyhedra, space, reordered) = (dependences.polyhedra, choice.space, !choice.keeps_order());
        if polyhedra.context(reordered).is_empty().ok_or(OVER_BUDGET)? {
            return Err("its assumptions on bounds and subscripts can never hold");
        }
        let mut test = Test::new(polyhedra, reordered).ok_or(OVER_BUDGET)?;
        // Unrolling an inner loop is not worth a second copy of the loops around it.
        if !reordered && test.is_needed() && space.nest.levels.len() > 1 {
            return Err("only its inner loops would change, so they are taken one by one");
        }
        if reordered {
            let maps: Vec<_> = space.statements(choice.work(choice.code)).map(|placed| &placed.map).collect();
            let order = Tree { choice, dependences, buffers: None }.schedule();
            if dependences.is_broken_by(&maps, &order).ok_or(OVER_BUDGET)? {
                return Err("the chosen schedule failed the final dependence check");
            }
            // A trace is wanted for small sizes above all.
            test.gates.extend(gates::gates(machine, choice).filter(|_| runtime.tracer.is_none()).into_iter().flatten());
        }

        let buffers = buffers(choice);
        let schedule = Tree { choice, dependences, buffers: Some(&buffers) }.schedule();
        // What the test has shown would save a few guards, but its large numbers slow isl down.
        let ast = schedule.generate(&polyhedra.isl.set(&polyhedra.text([": true".to_owned()]))).ok_or(OVER_BUDGET)?;
        let region = registers::Region::new(facts, polyhedra, space.touches);
        let code = code::Translator { buffers: &buffers, region, reordered }.translate(&ast, "").ok_or(OVER_BUDGET)?;

        let scalars = &space.touches.scalars;
        let writes =
            buffers.keys().flat_map(|cell| scalars[cell].statements.iter().map(|&statement| (statement, *cell)));
        let size =
            |(&cell, block): (&Cell, &Vec<i64>)| (cell, [block.iter().product::<i64>() as u64, scalars[&cell].bytes]);
        Ok(Self {
            code,
            test,
            partial_writes: writes
                .filter(|&(statement, cell)| space.touches.is_partial(space.nest, statement, cell))
                .collect(),
            buffers: buffers.iter().map(size).collect(),
            reassociated: if reordered { space.touches.folds.clone() } else { FxHashSet::default() },
            runtime: runtime.clone(),
        })
    }
}

/// A cell's buffer covers the block of the outermost node that tears it.
fn buffers(choice: &Choice<'_>) -> Buffers {
    let mut buffers = Buffers::new();
    for class in choice.classes() {
        let work = choice.work(class);
        for (cell, home) in choice.node(class).torn_cells(choice.space, work, |part| Some(choice.work(part))) {
            buffers.entry(cell).or_insert_with(|| work.block[..home].to_vec());
        }
    }
    buffers
}
