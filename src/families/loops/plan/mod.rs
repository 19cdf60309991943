//! From an extracted term to loops and a run-time test.

mod bounds;
mod choice;
mod code;
mod gates;
mod order;
mod registers;
mod scan;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::cost::Machine;
use super::dependences::Dependences;
use super::nest::{Cell, Facts, Refusal};
use super::polyhedra::Polyhedra;
use super::runtime::{Heap, Runtime};
use super::version::Test;
use crate::ir::InstId;
use scan::{Buffers, Scanner};

pub use choice::{Choice, spell_map};
pub use code::{Code, Finishing, Instance, Loop, Register, Site, affine_expr};
pub use gates::gates;

const OVER_BUDGET: Refusal = "its analysis ran over budget";

/// Everything that lowering needs, with no isl object left in it.
pub struct Plan {
    pub code: Code,
    pub test: Test,
    pub is_reordered: bool,
    /// The elements in each cell's buffer, and the bytes of one.
    pub buffers: BTreeMap<Cell, [u64; 2]>,
    /// Where the buffers come from, unless they fit the stack.
    pub heap: Option<Heap>,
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
        polyhedra: &Polyhedra<'_>,
        dependences: &Dependences<'_>,
        choice: &Choice<'_>,
    ) -> Result<Self, Refusal> {
        let (space, reordered) = (choice.space, !choice.keeps_order());
        if polyhedra.context(reordered).is_empty().ok_or(OVER_BUDGET)? {
            return Err("its assumptions on bounds and subscripts can never hold");
        }
        let test = Test::new(polyhedra, reordered).ok_or(OVER_BUDGET)?;
        if !reordered && test.is_needed() && space.nest.levels.len() > 1 {
            return Err("it would keep its order, and so gain too little for a second copy");
        }
        if reordered {
            let maps: Vec<_> = space.statements(choice.work(choice.code)).map(|placed| &placed.map).collect();
            if dependences.is_broken_by(polyhedra, &maps, &order::schedule(polyhedra, choice)).ok_or(OVER_BUDGET)? {
                return Err("the chosen schedule failed the final dependence check");
            }
        }

        let buffers = buffers(choice);
        let code =
            Scanner::scan(facts, choice, dependences, &buffers).ok_or("the bounds of its new loops are too large")?;

        let scalars = &space.touches.scalars;
        let writes =
            buffers.keys().flat_map(|cell| scalars[cell].statements.iter().map(|&statement| (statement, *cell)));
        let size =
            |(&cell, block): (&Cell, &Vec<i64>)| (cell, [block.iter().product::<i64>() as u64, scalars[&cell].bytes]);
        let fits_stack =
            buffers.iter().map(size).map(|(_, [count, bytes])| count * bytes).sum::<u64>() <= machine.stack_bytes;
        let heap = runtime.heap.ok_or("its buffers would not fit the stack");
        Ok(Self {
            code,
            test,
            is_reordered: reordered,
            heap: if fits_stack { None } else { Some(heap?) },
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
